#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <new>

#include "heritas/index.hpp"

namespace heritas {

// Uninitialised working memory, aligned to cache lines, and on huge pages when large.
template <typename T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(Index size) { reserve(size); }

  // Makes room for `size` elements. The contents are lost if it has to grow.
  void reserve(Index size) {
    if (m_data && size <= m_capacity) return;
    constexpr Index huge_page = 2 << 20;
    const Index wanted = std::max<Index>(size, 1) * sizeof(T);
    const Index alignment = wanted >= huge_page / 2 ? huge_page : 64;
    const Index bytes = round_up(wanted, alignment);
    m_data.reset();
    m_data.reset(static_cast<T*>(std::aligned_alloc(alignment, bytes)));
    if (!m_data) throw std::bad_alloc();
    m_capacity = size;
#ifdef MADV_HUGEPAGE
    if (alignment == huge_page) madvise(m_data.get(), bytes, MADV_HUGEPAGE);
#endif
  }

  Index capacity() const { return m_data ? m_capacity : 0; }
  T* data() const { return m_data.get(); }
  T& operator[](Index index) const { return m_data.get()[index]; }

 private:
  struct Free {
    void operator()(T* pointer) const { std::free(pointer); }
  };
  std::unique_ptr<T, Free> m_data;
  Index m_capacity = 0;
};

}  // namespace heritas
