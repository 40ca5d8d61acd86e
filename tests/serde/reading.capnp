@0xd3b5a1c7e9f20486;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("weir::test");

struct Reading {
  sensor @0 :Text;
  value @1 :Int64 = 7;
  history @2 :List(Float32);
}

struct Alarm {
  level @0 :UInt8;
}
