#include "heritas/sumstats/keys.hpp"

#include <bit>

namespace heritas {
namespace {

// Slots are fetched this many keys ahead, since each is a cache miss.
constexpr Index ahead = 16;

}  // namespace

KeyIndex::KeyIndex(std::span<const std::int64_t> keys)
    : m_keys(keys),
      m_shift(std::countl_zero<std::uint64_t>(3 * keys.size() + 1)),
      m_slots(Index{1} << (64 - m_shift)) {
  std::fill_n(m_slots.data(), m_slots.capacity(), -1);
  for (Index position = 0; position < std::ssize(keys); ++position) {
    if (position + ahead < std::ssize(keys))
      __builtin_prefetch(&m_slots[home(keys[position + ahead])]);
    if (std::int32_t& own = slot(keys[position]); own < 0 && keys[position] != 0) own = position;
  }
}

std::int32_t& KeyIndex::slot(std::int64_t key) const {
  Index place = home(key);
  while (m_slots[place] >= 0 && m_keys[m_slots[place]] != key)
    place = (place + 1) & (m_slots.capacity() - 1);
  return m_slots[place];
}

void KeyIndex::find(std::span<const std::int64_t> wanted, std::int64_t* positions) const {
  for (Index index = 0; index < std::ssize(wanted); ++index) {
    if (index + ahead < std::ssize(wanted))
      __builtin_prefetch(&m_slots[home(wanted[index + ahead])]);
    positions[index] = slot(wanted[index]);
  }
}

}  // namespace heritas
