"""Every limit, in one place."""

MIB = 1 << 20

# The server's own.
BUCKETS = 30
SCOPES = 1000
COLLECTIONS = 1000
KEY_BYTES = 246
DEFAULT_COLLECTION_KEY_BYTES = 250
VALUE_BYTES = 20 * MIB
RELATIVE_EXPIRY_S = 30 * 86_400
MAX_TTL_S = 2**31 - 1
EXPIRY_S = 2**32 - 1
COMPRESSED_CODE_BYTES = 131_072

# evsim's: input past these is refused.
DOCUMENT_DEPTH = 500
CODE_BYTES = 4 * MIB

# evsim's: a handler past these fails its event.
HANDLER_REAL_S = 4.0
HANDLER_HEAP_BYTES = 512 * MIB
HANDLER_ARRAY_LENGTH = 2**25
HANDLER_BUFFER_BYTES = 512 * MIB

# evsim's: a run past these stops with RunawayError.
FEEDBACK_ROUNDS = 100_000
FEEDBACK_EVENTS = 2_000_000

# evsim's: records past these are thinned or dropped, and say so.
HISTORY_POINTS = 100_000
TABLE_ROWS = 100_000
TABLE_CHARACTERS = 32 * MIB
TRACED_KEYS = 10_000
TRACE_ENTRIES = 200_000
TRACE_ENTRIES_PER_KEY = 1_000
