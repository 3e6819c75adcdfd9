import yologate.features.registry  # noqa: F401
