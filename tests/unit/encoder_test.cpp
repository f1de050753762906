#include "formats/src/format.hpp"
#include "support.hpp"

namespace encoder_test {

using weir::detail::Format;

struct Note {
  Int id = 0;
  std::optional<std::string> text;
  WEIR_FIELDS(Note, id, text)
};

struct Notes {
  Notes() {
    for (const auto& note : {Note{-1, "=1+1"}, Note{2, {}}, Note{3, "a;b"}}) batch.push(note, 0);
  }

  weir::detail::RecordType type = weir::detail::record_type<Note>();
  weir::detail::BatchOf<Note> batch;
};

TEST_CASE_FIXTURE(Notes, "CSV has a header, and quotes what a spreadsheet would split or run") {
  const auto encoder = make_encoder(Format::csv, type);
  std::string out = encoder->header();
  CHECK(encoder->encode_chunk(batch, 0, 3, out, SIZE_MAX) == 3);
  CHECK(out == "id,text\n-1,\"'=1+1\"\n2,\n3,\"a;b\"\n");
}

TEST_CASE_FIXTURE(Notes, "an encoder stops once its output is full, and always gets on by one record") {
  const auto encoder = make_encoder(Format::json, type);
  std::string out = encoder->header();
  CHECK(encoder->encode_chunk(batch, 1, 3, out, 1) == 2);
  CHECK(out == "{\"id\":2,\"text\":null}\n");
  CHECK(encoder->encode_chunk(batch, 2, 3, out, 1) == 3);
  CHECK(out.ends_with("}\n{\"id\":3,\"text\":\"a;b\"}\n"));
}

TEST_CASE_FIXTURE(Notes, "one field can be a message, and the plain format has no bytes for a null") {
  CHECK(field_names(type) == Lines{"id", "text"});
  const auto message = [&](Format format, std::size_t index) {
    std::string out;
    return make_encoder(format, type, 1)->encode_message(batch, index, out) ? out : "no bytes";
  };
  CHECK(message(Format::plain, 2) == "a;b");
  CHECK(message(Format::plain, 1) == "no bytes");
  CHECK(message(Format::json, 2) == "\"a;b\"");
  CHECK(message(Format::json, 1) == "null");
}

}  // namespace encoder_test
