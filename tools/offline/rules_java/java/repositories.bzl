"""Weir has no Java, so it needs no Java toolchain."""

def rules_java_dependencies():
    pass

def rules_java_toolchains():
    pass
