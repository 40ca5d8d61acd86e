// Each mistake must give one error, which names the type at fault. Clang's -verify checks that.

#include <map>
#include <memory>
#include <vector>

#include "serde/codec.h"

struct WithPointer {
  int id;
  std::vector<std::optional<char*>> names;
};

struct WithSharedPointer {
  std::map<int, std::shared_ptr<int>> values;
};

struct Base {
  int id = 0;
  WEIR_FIELDS(Base, id);
};

struct Unlisted : Base {
  int extra;
};

class Private {
  int secret_ = 0;
};

struct WithConst {
  const double fixed = 1;
};

struct Extended : std::vector<int> {
  Extended();
  int extra;
};

struct Misspelt {
  int count;
  WEIR_DEFAULTS(cuont);
};

// expected-error@serde/shape.h:* {{kCanEncode<char *>}}
WEIR_REGISTER(WithPointer);

void Encode() {
  using weir::serde::EncodeValue;
  // expected-error@serde/shape.h:* {{kCanEncode<std::shared_ptr<int>>}}
  EncodeValue(WithSharedPointer());
  // expected-error@serde/shape.h:* {{kCanEncode<Unlisted>}}
  EncodeValue(Unlisted());
  // expected-error@serde/shape.h:* {{kCanEncode<Private>}}
  EncodeValue(std::pair<int, Private>());
  // expected-error@serde/shape.h:* {{kCanEncode<const double>}}
  EncodeValue(WithConst());
  // expected-error@serde/shape.h:* {{kCanEncode<Extended>}}
  EncodeValue(Extended());
  // expected-error@serde/describe.h:* {{WEIR_DEFAULTS names something that is not a field}}
  EncodeValue(Misspelt());
}
