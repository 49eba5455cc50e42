"""All SQL. Functions here take a connection; transactions belong to the use cases."""
