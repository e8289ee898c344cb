#include "image/layer/gzip.h"

#include <utility>

namespace cudagate::image {

absl::StatusOr<size_t> Gzip::Step(string_view& input, std::span<char> output, bool& between_frames) {
  if (std::exchange(between_frames, false)) {
    isal_inflate_init(&state_);
    isal_gzip_header_init(&header_);
    state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
    in_header_ = true;
  }
  state_.next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(input.data()));
  state_.avail_in = input.size();
  state_.next_out = reinterpret_cast<uint8_t*>(output.data());
  state_.avail_out = output.size();
  // ISA-L forgets a header's flags between calls unless the caller keeps the header.
  const int result = in_header_ ? isal_read_gzip_header(&state_, &header_) : isal_inflate(&state_);
  if (result < 0) return absl::DataLossError("the gzip stream is corrupt");
  in_header_ = in_header_ && result != ISAL_DECOMP_OK;
  between_frames = state_.block_state == ISAL_BLOCK_FINISH;
  input.remove_prefix(input.size() - state_.avail_in);
  return output.size() - state_.avail_out;
}

}  // namespace cudagate::image
