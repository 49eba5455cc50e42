"""Every stated limit. docs/api.md lists them, and a test keeps the two in step."""

MIB = 1024 * 1024

MAX_BODY_BYTES = 16 * MIB  # any request but an upload
MAX_JSON_UPLOAD_BYTES = 64 * MIB  # read whole
MAX_NDJSON_UPLOAD_BYTES = 4096 * MIB  # streamed, as are CSV and the research formats
MAX_LINE_BYTES = 64 * MIB
MAX_INFLATION = 200  # of gzip, as a ratio, once past MAX_JSON_UPLOAD_BYTES

MAX_TABLE_ROWS = 50_000_000
MAX_ROW_BYTES = 1 * MIB
MAX_COLUMNS = 1_000  # among which the needed ones are looked for
MAX_HEADER_ROW = 100  # the header is looked for this far down
MAX_NODE_NAMES = 2_000_000  # above the cascades of a netinf or infopath file
MAX_XLSX_BYTES = 64 * MIB
MAX_XLSX_INFLATED_BYTES = 256 * MIB
MAX_XLSX_SETTINGS_BYTES = 8 * MIB  # styles and other parts that are read whole
MAX_XLSX_ROWS = 1_048_576  # as in Excel
MAX_XLSX_CELLS = 5_000_000
MAX_XLSX_MERGED_RANGES = 250_000
MAX_XLSX_OTHER_ELEMENTS = 1_000_000  # of a sheet's XML, beside rows and cells
MAX_PARQUET_GROUP_BYTES = 512 * MIB  # once inflated
MAX_LAYOUTS = 20  # that a data set remembers

MAX_EVENTS = 1_000_000  # in one cascade
MAX_SOURCES = 100_000  # in one cascade, set or list of candidates
MAX_ID_BYTES = 512  # as UTF-8; an entry of a PostgreSQL index holds 2,704
MAX_DATASET_NAME = 100
MAX_TIME = 10**18
MAX_QUANTITY = 10**15  # a count, value or amount; whole numbers up to here are exact in a float

MAX_ERASED_IDS = 10_000  # of each kind, in one request

MAX_ATTRIBUTES = 100  # names in one data set
MAX_ATTRIBUTE_NAME = 100
MAX_ATTRIBUTE_TEXT = 200
MAX_ATTRIBUTE_NUMBER = 1e30
MAX_DESCRIBED_SOURCES = 500_000  # sources with attributes in one data set

MAX_CONTEXT_NAMES = 100  # in one data set; names and values are held to the limits of attributes
MAX_CATEGORIES = 200  # the texts of one name of the context, in one data set
MAX_REGIONS = 1_000  # in one data set

MAX_TIMELINE_SOURCES = 100
MAX_TIMELINE_COUNTS = 200_000
MAX_TIMELINE_CELLS = 1_000_000  # counts times sources
MAX_EXPERIMENTS = 100
MAX_FEATURES = 1_048_576
MAX_WEIGHTS_BYTES = 256 * MIB  # pg_dump fails on a value of about twice this
MAX_ITERATIONS = 100_000
MAX_POPULATION = 10**12
MIN_BANDWIDTH = 0.001

MAX_TIMES = 10_000  # in one query
MAX_SETS = 10_000
MAX_VALUES = 1_000_000  # sets times times
MAX_QUANTILES = 100
MAX_FORECAST_VALUES = 2_000_000  # cascades times times times quantiles
MAX_NAMED_SOURCES = 1_000_000  # over all sets
MAX_SEEDS = 10_000
MAX_WAIT_SECONDS = 60  # for a job, in one request
MAX_METRIC_DATASETS = 100
MAX_PAGE = 1_000
MAX_PAGE_BYTES = 4 * MIB  # as stored; a page holds one item in any case
