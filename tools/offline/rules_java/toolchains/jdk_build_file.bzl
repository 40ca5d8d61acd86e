"""Weir has no Java, so it needs no JDK targets."""

JDK_BUILD_TEMPLATE = ""
