#include "io/text/foreign_files.hpp"

#include "io/text/line_reader.hpp"

#include <talus/core/error.hpp>

#include <fmt/format.h>

#include <array>

namespace talus::io {
namespace {

struct Signature {
  std::string_view start;
  const char* name;
  const char* advice;
};

constexpr const char* from_pickle =
    "load it in Python, and write it with pandas's to_csv, numpy.save or scipy.sparse.save_npz";
constexpr const char* from_r = "load it in R, and write it with write.csv";
constexpr const char* from_json = "convert it with pandas's read_json and to_csv";
constexpr const char* regular_only = "it can be read only by itself, from a regular file";

constexpr std::array binary_signatures{
    Signature{"PK\x03\x04", "a zip archive, or a spreadsheet of Excel or LibreOffice",
              "unpack the archive, or save the sheet as CSV"},
    Signature{"\xd0\xcf\x11\xe0", "an Excel spreadsheet", "save the sheet as CSV"},
    Signature{"BZh91AY", "compressed by bzip2", "pipe it in through `bzcat`, with the path -"},
    Signature{"\xfd\x37zXZ", "compressed by xz", "pipe it in through `xzcat`, with the path -"},
    Signature{"\x28\xb5\x2f\xfd", "compressed by zstd",
              "pipe it in through `zstdcat`, with the path -"},
    Signature{"\x1f\x8b", "compressed twice", "unpack it with `gunzip`"},
    Signature{"PAR1\x15", "Parquet", "it can be read only from regular files, not among text"},
    Signature{"\x93NUMPY", "a NumPy array", regular_only},
    Signature{{"\0\0\x08", 3}, "an IDX array", regular_only},
    Signature{"\x80\x02", "a Python pickle", from_pickle},
    Signature{"\x80\x03", "a Python pickle", from_pickle},
    Signature{"\x80\x04", "a Python pickle", from_pickle},
    Signature{"\x80\x05", "a Python pickle", from_pickle},
    Signature{"\x89HDF", "HDF5",
              "read it with h5py or pandas's read_hdf, and write it with numpy.save or to_csv"},
    Signature{"MATLAB 5.0", "a MATLAB file", "write the matrix as CSV, with writematrix"},
    Signature{"MATLAB 7.3", "a MATLAB file", "write the matrix as CSV, with writematrix"},
    Signature{"CDF\x01", "NetCDF", "convert it with xarray's to_dataframe and to_csv"},
    Signature{"CDF\x02", "NetCDF", "convert it with xarray's to_dataframe and to_csv"},
    Signature{"SQLite format 3", "an SQLite database",
              "export a table with `sqlite3 -header -csv`"},
    Signature{{"ARROW1\0", 7}, "Feather", "convert it with pandas's read_feather and to_parquet"},
    Signature{"Obj\x01", "Avro", "export it as Parquet or CSV"},
    Signature{{"X\n\0\0", 4}, "an R object", from_r},
    Signature{"RDX2\nX\n", "an R workspace", from_r},
    Signature{"RDX3\nX\n", "an R workspace", from_r},
    Signature{"<stata_dta>", "a Stata file", "convert it with pandas's read_stata and to_csv"},
    Signature{{"r\x02\x01\0", 4}, "a Stata file", "convert it with pandas's read_stata and to_csv"},
    Signature{"$FL2@", "an SPSS file", "convert it with pandas's read_spss and to_csv"},
};

/// Of the first line that is no comment, in lower case and without blanks.
constexpr std::array text_signatures{
    Signature{"@relation", "Weka's ARFF",
              "keep the lines below @data as CSV, or convert it with scipy.io.arff and pandas"},
    Signature{"{\"", "JSON", from_json},
    Signature{"[{", "JSON", from_json},
    Signature{"[[", "JSON", from_json},
    Signature{"{\n", "JSON", from_json},
    Signature{"[\n", "JSON", from_json},
    Signature{"<?xml", "XML", "convert it with pandas's read_xml and to_csv"},
    Signature{"<!doctypehtml", "an HTML page", "if it shows a table, download that as CSV"},
    Signature{"<html", "an HTML page", "if it shows a table, download that as CSV"},
};

void refuse_known(const std::string& path, std::string_view head,
                  std::span<const Signature> signatures) {
  for (const auto& [start, name, advice] : signatures)
    if (head.starts_with(start))
      throw Error(fmt::format("{}: the file is {}; {}", path, name, advice));
}

} // namespace

void require_text(const std::string& path, std::string_view head) {
  constexpr std::size_t bytes_to_check = 512;
  refuse_known(path, head, binary_signatures);
  if (head.substr(0, bytes_to_check).find('\0') != std::string_view::npos)
    throw Error(
        fmt::format("{}: the file has NUL bytes, so it is not text; if it is UTF-16 with no "
                    "byte order mark, give `.encoding = UTF-16LE`",
                    path));
}

void require_table(const TextFile& file) {
  scan_head(file, [&](std::string_view line, TextPosition) {
    if (skip_blanks(line).empty() || starts_with_comment_sign(line))
      return true;
    std::string start = fold_case(skip_blanks(line).substr(0, 32)) + '\n';
    std::erase_if(start, is_blank);
    refuse_known(file.path(), start, text_signatures);
    return false;
  });
}

} // namespace talus::io
