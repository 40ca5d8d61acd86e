#pragma once

namespace weir::cli {

// All of main() for the `weir` command, and for a program that adds steps or formats to it.
int Main(int argc, char** argv);

}  // namespace weir::cli
