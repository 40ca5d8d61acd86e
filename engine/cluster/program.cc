#include "engine/cluster/program.h"

#include <algorithm>
#include <filesystem>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/cluster/invocation.h"
#include "engine/cluster/program_files.h"
#include "engine/rpc/crypto.h"
#include "engine/rpc/protocol.h"
#include "serde/status.h"

namespace weir {
namespace {

constexpr char kOwnBinary[] = "/proc/self/exe";

// Returns the next packet if it is of the kind that opening a session calls for.
absl::StatusOr<Packet> Expect(wire::Message::KindCase kind, Link& link) {
  WEIR_ASSIGN_OR_RETURN(Packet packet, link.Receive(kSilenceLimit));
  if (packet.message.kind_case() == kind) return packet;
  if (packet.message.has_executor_died()) return absl::FailedPreconditionError(packet.payload);
  if (packet.message.has_draining()) return absl::FailedPreconditionError(kWorkerIsDraining);
  return UnexpectedMessage(packet.message);
}

absl::Status Upload(const File& file, Link& link) {
  wire::Message message;
  message.mutable_file_chunk();
  return ForEachChunk(file, [&](std::string chunk) {
    if (!link.Flush()) return Expect(wire::Message::KIND_NOT_SET, link).status();
    link.Send(message, MakePayload(std::move(chunk)));
    return absl::OkStatus();
  });
}

}  // namespace

absl::StatusOr<std::unique_ptr<Program>> Program::Capture(
    const std::vector<std::string>& argv, const std::vector<std::string>& data_files) {
  std::unique_ptr<Program> program(new Program());
  program->open_.set_session(RandomId());
  *program->open_.mutable_invocation() = CaptureInvocation(argv);

  std::error_code error;
  const std::string name = std::filesystem::read_symlink(kOwnBinary, error).filename();
  WEIR_RETURN_IF_ERROR(program->Add(wire::ProgramFile::BINARY, error ? "job" : name, kOwnBinary));
  for (const auto& [library, path] : LoadedLibraries()) {
    WEIR_RETURN_IF_ERROR(program->Add(wire::ProgramFile::LIBRARY, library, path));
  }
  for (const std::string& path : data_files) {
    if (!std::filesystem::is_regular_file(path, error)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "--files names ", path, ": ", error ? error.message() : "it is not a regular file"));
    }
    WEIR_RETURN_IF_ERROR(
        program->Add(wire::ProgramFile::DATA, std::filesystem::path(path).filename(), path));
  }
  return program;
}

absl::Status Program::Add(wire::ProgramFile::Role role, std::string name, std::string path) {
  for (const Part& other : parts_) {
    if (other.description.role() == role && other.description.name() == name) {
      return absl::InvalidArgumentError(absl::StrCat("--files names ", other.path, " and ", path,
                                                     ", which would both be ", name,
                                                     " on a worker; rename one"));
    }
  }
  Part& part = parts_.emplace_back(std::move(path));
  part.description.set_role(role);
  part.description.set_name(std::move(name));
  // Workers supply most libraries, and there are too many to keep open.
  if (role != wire::ProgramFile::LIBRARY) {
    WEIR_ASSIGN_OR_RETURN(part.file, File::OpenForRead(part.path));
  }
  return absl::OkStatus();
}

absl::StatusOr<wire::ProgramFile> Program::Describe(Part& part) {
  const absl::MutexLock lock(describe_mu_);
  if (part.description.digest().empty()) {
    if (!part.file.is_open()) {
      WEIR_ASSIGN_OR_RETURN(part.file, File::OpenForRead(part.path));
    }
    WEIR_ASSIGN_OR_RETURN(const int64_t size, part.file.Size());
    part.description.set_size(size);
    WEIR_ASSIGN_OR_RETURN(*part.description.mutable_digest(), DigestOf(part.file));
  }
  return part.description;
}

absl::Status Program::Launch(const wire::Hello& hello, Link& link) {
  if (hello.draining()) return absl::FailedPreconditionError(kWorkerIsDraining);
  wire::Message message;
  wire::Open& open = *message.mutable_open() = open_;
  std::vector<const Part*> offered;
  for (Part& part : parts_) {
    if (part.description.role() == wire::ProgramFile::LIBRARY &&
        std::ranges::contains(hello.libraries(), part.description.name())) {
      continue;
    }
    WEIR_ASSIGN_OR_RETURN(*open.add_files(), Describe(part));
    offered.push_back(&part);
  }
  link.Send(message);

  WEIR_ASSIGN_OR_RETURN(const Packet answer, Expect(wire::Message::kNeed, link));
  for (const uint32_t index : answer.message.need().files()) {
    if (index >= offered.size()) return UnexpectedMessage(answer.message);
    const Part& part = *offered[index];
    // A worker would wait for ever for the rest of a file that has shrunk.
    if (part.file.Size().value_or(-1) != part.description.size()) {
      return absl::FailedPreconditionError(absl::StrCat(part.path, " changed during the job"));
    }
    WEIR_RETURN_IF_ERROR(Upload(part.file, link));
  }
  return Expect(wire::Message::kStarted, link).status();
}

}  // namespace weir
