@0xe1c4a97b52d6f038;

struct Reading {
  sensor @0 :UInt32;
  site @1 :Text;
  samples @2 :List(Int32);
}
