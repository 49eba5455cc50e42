"""HTTP: routes by resource. Status codes live here alone."""
