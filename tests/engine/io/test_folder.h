#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "engine/storage/scratch_folder.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace weir {

// Matches a Status or a StatusOr whose message holds `text`.
MATCHER_P(FailsWith, text, "") {
  absl::Status status;
  if constexpr (requires { arg.status(); }) {
    status = arg.status();
  } else {
    status = arg;
  }
  *result_listener << "with status " << status;
  return status.message().contains(text);
}

// Gives each test an empty folder. Names are relative to it.
class FolderTest : public testing::Test {
 protected:
  std::string Path(std::string_view name) const { return root_ / name; }

  // Writes a file and its parents, and returns its path.
  std::string Put(std::string_view name, std::string_view content) const {
    std::filesystem::create_directories((root_ / name).parent_path());
    std::ofstream(root_ / name, std::ios::binary) << content;
    return Path(name);
  }

  std::vector<std::string> Names(std::string_view folder = "") const {
    std::vector<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(root_ / folder)) {
      names.push_back(entry.path().filename());
    }
    std::ranges::sort(names);
    return names;
  }

 private:
  ScratchFolder folder_ = ScratchFolder::Create(testing::TempDir()).value();
  std::filesystem::path root_ = std::filesystem::canonical(folder_.path());
};

}  // namespace weir
