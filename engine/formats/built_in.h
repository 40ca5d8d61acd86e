#pragma once

// The formats that Weir comes with, and the parts from which they are put together.

#include "engine/formats/format.h"

namespace weir {

Format CsvFormat(std::string name, std::vector<std::string> extensions, char delimiter);
Format JsonFormat(std::string name, std::vector<std::string> extensions, bool writes_array);
Format LinesFormat();
Format ParquetFormat();
Format ArrowFormat();

void AddCsvWriter(Format& format, char delimiter);
void AddJsonWriter(Format& format, bool writes_array);
void AddLinesWriter(Format& format);
void AddParquetWriter(Format& format);

// Makes s3:// paths work. Returns true.
bool RegisterS3();

}  // namespace weir
