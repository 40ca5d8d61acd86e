// test_install.py builds this with two compilers, which must agree on all that it prints.

#include <iostream>

#include "serde/capnp.h"
#include "serde/checksum.h"
#include "serde/key.h"
#include "serde/protobuf.h"
#include "serde/record_file.h"
#include "tests/serde/random_values.h"
#include "tests/serde/records.h"

int main() {
  using namespace weir::serde;
  const auto records = test::RandomValues(1).Many<test::Everything>(20);
  for (const Codec codec : {Codec::kRegistered, Codec::kReflective}) {
    const std::string bytes = EncodeValue(records, {.codec = codec});
    std::vector<test::Everything> decoded;
    if (!DecodeValue(bytes, decoded).ok() || decoded != records) return 1;
    std::cout << Checksum(bytes) << "\n";
  }
  ByteBuffer key;
  AppendKey(std::tuple(records[0].sales, records[0].floats, records[0].ordered), key);
  std::cout << Checksum(key.view()) << " " << HeapBytes(records) << "\n";
}
