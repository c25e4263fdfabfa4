#include "procedure/kernel/word_codec.h"

#include <algorithm>

#include "vector/builder.h"

namespace sheaf::procedure {
namespace {

bool fits_word(const Type& type) { return is_primitive(type) && !has_string_layout(type.id()) && !is_zoned(type.id()); }

template <class T>
void widen_rows(const Decoded& values, const Selection& rows, Word* __restrict out) {
  const auto read = [in = values.base->data<T>()](std::size_t row) -> Word {
    if constexpr (sizeof(T) == sizeof(Word)) {
      return load_word<Word>(in, row);
    } else {
      return in[row];
    }
  };
  if (values.constant) {
    std::fill_n(out, rows.size(), read(0));
  } else if (const Row* indices = values.indices.as<Row>()) {
    rows.for_each([&](std::size_t row) { *out++ = read(indices[row]); });
  } else {
    rows.for_each([&](std::size_t row) { *out++ = read(row); });
  }
}

template <class T>
Buffer narrowed(const Array<Word>& words) {
  Buffer values = Buffer::of<T>(words.size());
  std::ranges::transform(words, values.as<T>(), [](Word word) { return static_cast<T>(word); });
  return values;
}

}  // namespace

WordCodec::WordCodec(Type type) : type_(std::move(type)), form_(fits_word(type_) ? Form::Integer : Form::Address) {
  if (type_.id() == TypeId::Float64) form_ = Form::Float;
}

WordCodec::~WordCodec() {
  if (charged_ != 0) budget_->refund(charged_);
}

bool WordCodec::Identical::operator()(const Value& left, const Value& right) const {
  return left.type_id() == right.type_id() && left == right &&
         (left.type_id() == TypeId::String || left.to_string() == right.to_string());
}

Word WordCodec::address_of(Value value) {
  const std::scoped_lock lock(mutex_);
  const auto [kept, is_new] = kept_.insert(std::move(value));
  if (is_new && budget_ != nullptr) {
    // What a Value holds is outside the budget. Its text stands in for its size.
    const std::size_t bytes =
        kept->type_id() == TypeId::String ? kept->as<std::string>().size() : kept->to_string().size() * sizeof(Word);
    budget_->charge(bytes);
    charged_ += bytes;
  }
  return std::bit_cast<Word>(&*kept);
}

const Word* WordCodec::encode(const Decoded& values, const Selection& rows, Array<Word>& room) {
  const std::size_t width = value_width(type_.id());
  if (form_ != Form::Address && width == sizeof(Word) && values.is_flat() && rows.is_dense()) {
    return values.base->data<Word>() + rows.begin_row();
  }
  room.resize(rows.size());
  Word* out = room.data();
  if (form_ == Form::Address) {
    std::optional<Row> last;
    rows.for_each([&](std::size_t row) {
      const Row index = values.index(row);
      *out = index == last ? out[-1] : address_of(value_at(*values.base, index));
      last = index;
      ++out;
    });
  } else if (width == sizeof(Word)) {
    widen_rows<Word>(values, rows, out);
  } else if (width == 1) {
    widen_rows<std::uint8_t>(values, rows, out);
  } else {
    widen_rows<std::int32_t>(values, rows, out);
  }
  return room.data();
}

VectorPtr WordCodec::decode(Array<Word> words, const Selection& present) const {
  const auto size = static_cast<Row>(words.size());
  if (form_ == Form::Address) {
    VectorBuilder builder(type_);
    present.for_each([&](std::size_t row) {
      builder.append_nulls(static_cast<Row>(row) - builder.size());
      builder.append(*std::bit_cast<const Value*>(words[row]));
    });
    builder.append_nulls(size - builder.size());
    return builder.finish();
  }
  Buffer values;
  if (const std::size_t width = value_width(type_.id()); width == sizeof(Word)) {
    words.reserve(words.size() + (Buffer::padding / sizeof(Word)));
    values = Buffer::adopt(std::move(words));
  } else {
    values = width == 1 ? narrowed<std::uint8_t>(words) : narrowed<std::int32_t>(words);
  }
  const MutableVectorPtr result = make_flat(type_, size, std::move(values));
  if (present.size() < size) {
    Selection::all(size).without(present).for_each([&](std::size_t row) { result->set_null(row); });
  }
  return result;
}

}  // namespace sheaf::procedure
