#include "runtime/core/fork.h"

#include <pthread.h>

namespace weft::runtime {
namespace {

/// Guards hold it for reading, and `fork` for writing. It prefers readers, so a nested guard cannot deadlock.
pthread_rwlock_t fork_lock = PTHREAD_RWLOCK_INITIALIZER;

[[gnu::constructor]] void register_fork_handlers() {
    pthread_atfork([] { pthread_rwlock_wrlock(&fork_lock); }, [] { pthread_rwlock_unlock(&fork_lock); },
                   [] { pthread_rwlock_init(&fork_lock, nullptr); });
}

}  // namespace

void ForkGuard::lock() { pthread_rwlock_rdlock(&fork_lock); }
void ForkGuard::unlock() { pthread_rwlock_unlock(&fork_lock); }

}  // namespace weft::runtime
