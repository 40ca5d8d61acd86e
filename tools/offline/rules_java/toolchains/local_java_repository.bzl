"""Weir has no Java, so it needs no JDK repository."""

def local_java_repository(**_kwargs):
    pass
