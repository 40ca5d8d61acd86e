// A shared library that no worker has.
extern "C" const char* Greeting() { return "hello from a library"; }
