# support/schemas.py runs check_schema, in the interop tests as well as the end-to-end tests.
interop: $(BUILD)/tests/tools/check_schema
