// Joining tables on 64-bit keys, of which 0 matches nothing.
#pragma once

#include <cstdint>
#include <span>

#include "heritas/buffer.hpp"

namespace heritas {

class KeyIndex {
 public:
  // The keys must outlive the index.
  explicit KeyIndex(std::span<const std::int64_t> keys);

  // The first position of each wanted key, or -1.
  void find(std::span<const std::int64_t> wanted, std::int64_t* positions) const;

 private:
  Index home(std::int64_t key) const {
    return static_cast<std::uint64_t>(key) * 0x9e3779b97f4a7c15 >> m_shift;
  }
  // The slot that holds the key's position, or the empty one where it would go.
  std::int32_t& slot(std::int64_t key) const;

  std::span<const std::int64_t> m_keys;
  int m_shift;
  Buffer<std::int32_t> m_slots;
};

}  // namespace heritas
