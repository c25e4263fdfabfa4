#include "flight/framing.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <gtest/gtest.h>

#include <vector>

namespace sheaf::flight {
namespace {

wire::Message message_of(std::string header, const std::vector<std::size_t>& sizes) {
  wire::Message message{.header = std::move(header)};
  for (const std::size_t size : sizes) {
    const auto bytes = std::make_shared<std::vector<std::byte>>(size, static_cast<std::byte>(size));
    message.buffers.push_back({.data = bytes->data(), .size = size, .owner = bytes});
  }
  return message;
}

/// What Flight gives to gRPC, which takes each body buffer as a slice that shares it.
arrow::ipc::IpcPayload payload_of(const Framed& framed) {
  arrow::ipc::IpcPayload payload;
  EXPECT_TRUE(arrow::ipc::GetRecordBatchPayload(*framed.batch, arrow::ipc::IpcWriteOptions::Defaults(), &payload).ok());
  return payload;
}

TEST(Framing, ThePayloadOwnsTheBuffersAndCopiesNone) {
  wire::Message message = message_of("header", {1 << 20, 3, 4097});
  const std::weak_ptr<const void> owner = message.buffers[0].owner;
  std::vector<const void*> addresses;
  for (const wire::Buffer& buffer : message.buffers) addresses.push_back(buffer.data);

  arrow::ipc::IpcPayload payload = payload_of(frame(std::move(message)));
  ASSERT_EQ(payload.body_buffers.size(), 2 + addresses.size());
  for (std::size_t i = 0; i < addresses.size(); ++i) EXPECT_EQ(payload.body_buffers[2 + i]->data(), addresses[i]);
  EXPECT_FALSE(owner.expired());
  payload = {};
  EXPECT_TRUE(owner.expired());
}

TEST(Framing, MessagesSurviveAndShareOneSchema) {
  const wire::Message message = message_of("", {0, 12, 13, 100});
  const Framed framed = frame(message);
  EXPECT_TRUE(framed.batch->ValidateFull().ok());
  EXPECT_EQ(framed.batch->schema(), frame(message_of("other", {1})).batch->schema());
  const wire::Message back = unframe(framed).value();
  EXPECT_EQ(back.header, "");
  ASSERT_EQ(back.buffers.size(), 4U);
  for (std::size_t i = 0; i < 4; ++i) EXPECT_EQ(back.buffers[i].size, message.buffers[i].size);
  EXPECT_EQ(unframe(frame(message_of("alone", {}))).value().header, "alone");
}

TEST(Framing, TheBodyStartsAtAMultipleOfEight) {
  const auto field = [](std::int64_t size) { return size < 1 << 7 ? 2 : size < 1 << 14 ? 3 : size < 1 << 21 ? 4 : 5; };
  for (const std::size_t header : {0, 1, 7, 120, 126, 127, 16380, 20000}) {
    for (const std::size_t count : {1, 2, 40, 1013, 1014, 1015, 3000}) {
      const Framed framed = frame(message_of(std::string(header, 'h'), std::vector<std::size_t>(count, 999)));
      const arrow::ipc::IpcPayload payload = payload_of(framed);
      const std::int64_t before = field(payload.metadata->size()) + payload.metadata->size() +
                                  field(framed.metadata->size()) + framed.metadata->size() + 1 +
                                  field(payload.body_length);
      EXPECT_EQ(before % 8, 0) << header << ' ' << count << ' ' << payload.metadata->size();
    }
  }
}

TEST(Framing, MalformedDataIsRefused) {
  EXPECT_FALSE(unframe({}));
  EXPECT_FALSE(unframe({.metadata = arrow::Buffer::FromString("ab\x09")}));
  const Framed framed = frame(message_of("", {100}));
  arrow::BufferVector& buffers = framed.batch->column_data(0)->buffers;
  buffers[2] = arrow::SliceBuffer(buffers[2], 0, 99);
  EXPECT_FALSE(unframe(framed));
  buffers[1] = arrow::SliceBuffer(buffers[1], 0, 2);
  EXPECT_FALSE(unframe(framed));
}

}  // namespace
}  // namespace sheaf::flight
