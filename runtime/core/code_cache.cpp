// An entry is a file named by its key's hash, holding a checksum and the code. It is renamed into place whole, so
// processes need no locks. Entries are spread over 256 directories, each with its share of the size limit: a store then
// has few files to look through, where LLVM's pruning would scan them all and abort if the directory vanished
// meanwhile.
#include "runtime/core/code_cache.h"

#include <fcntl.h>
#include <link.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/BLAKE3.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <sys/stat.h>

#include <algorithm>
#include <mutex>

#include "runtime/core/fork.h"
#include "weft/cache.h"
#include "weft/error.h"
#include "weft/files.h"

/// The linker's name for this library's own ELF header.
extern "C" const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

namespace weft {
namespace {

namespace fs = llvm::sys::fs;

constexpr size_t hash_digits = 64;
constexpr uint64_t shard_count = 256;

runtime::Mutex settings_mutex;
std::optional<CacheOptions> settings;

std::optional<CacheOptions> get_settings() {
    const std::scoped_lock lock(settings_mutex);
    return settings;
}

/// The library's notes, among which is the linker's hash of its contents.
std::string get_build_id() {
    const auto* image = reinterpret_cast<const char*>(&__ehdr_start);
    std::string notes;
    for (const auto& segment :
         std::span(reinterpret_cast<const ElfW(Phdr)*>(image + __ehdr_start.e_phoff), __ehdr_start.e_phnum)) {
        if (segment.p_type == PT_NOTE) notes.append(image + segment.p_vaddr, segment.p_memsz);
    }
    return notes;
}

std::string hash_of(llvm::StringRef first, llvm::StringRef second) {
    llvm::BLAKE3 hasher;
    hasher.update(first);
    hasher.update(second);
    return llvm::toHex(hasher.final(), true);
}

class Entry {
public:
    Entry(const CacheOptions& options, std::string_view key)
        : name_(hash_of(get_build_id(), key)),
          shard_(options.folder + "/kernels/" + name_.substr(0, 2)),
          path_(shard_ + "/" + name_),
          budget_(options.max_bytes / shard_count) {}

    std::optional<std::string> load() const try {
        if (!fs::is_regular_file(path_)) return std::nullopt;
        std::string code = read_file(path_);
        const std::string checksum = code.substr(0, hash_digits);
        code.erase(0, hash_digits);
        if (checksum != hash_of(name_, code)) return std::nullopt;
        utimensat(AT_FDCWD, path_.c_str(), nullptr, 0);
        return code;
    } catch (const ArgumentError&) {
        return std::nullopt;
    }

    /// Returns whether the entry was written.
    bool store(const std::string& code) const try {
        const uint64_t size = hash_digits + code.size();
        if (size > budget_ || fs::create_directories(shard_, true, fs::owner_all)) return false;
        shrink_shard_to(budget_ - size);
        write_file(path_, hash_of(name_, code) + code);
        return true;
    } catch (const ArgumentError&) {
        return false;
    }

private:
    /// What a killed process left half written ages out with the rest.
    void shrink_shard_to(uint64_t capacity) const {
        std::vector<std::tuple<llvm::sys::TimePoint<>, uint64_t, std::string>> files;
        std::error_code error;
        for (fs::directory_iterator file(shard_, error), end; !error && file != end; file.increment(error)) {
            const llvm::ErrorOr<fs::basic_file_status> status = file->status();
            if (status) files.emplace_back(status->getLastModificationTime(), status->getSize(), file->path());
        }
        std::ranges::sort(files, std::greater());
        uint64_t total = 0;
        for (const auto& [used, size, path] : files) {
            total += size;
            if (total > capacity) std::ignore = fs::remove(path);
        }
    }

    std::string name_, shard_, path_;
    uint64_t budget_;
};

std::string get_default_directory() {
    if (const char* chosen = std::getenv("WEFT_CACHE_DIR"); chosen && *chosen) return chosen;
    llvm::SmallString<128> directory;
    return llvm::sys::path::cache_directory(directory) ? (directory + "/weft").str() : "";
}

}  // namespace

void enable_cache(const CacheOptions& options) {
    const std::string directory = options.folder.empty() ? get_default_directory() : options.folder;
    const std::scoped_lock lock(settings_mutex);
    settings = directory.empty() ? std::nullopt : std::optional(CacheOptions{directory, options.max_bytes});
}

void disable_cache() {
    const std::scoped_lock lock(settings_mutex);
    settings.reset();
}

bool runtime::cache_is_enabled() { return get_settings().has_value(); }

std::optional<std::string> runtime::load_cache_entry(std::string_view key) {
    return get_settings().and_then([&](const CacheOptions& options) { return Entry(options, key).load(); });
}

void runtime::store_cache_entry(std::string_view key, const std::string& value) {
    if (const std::optional<CacheOptions> options = get_settings()) Entry(*options, key).store(value);
}

std::string runtime::cached_code(std::string_view key, const std::function<std::string()>& produce) {
    const std::optional<CacheOptions> options = get_settings();
    if (!options) return produce();
    const Entry entry(*options, key);
    if (std::optional<std::string> code = entry.load()) return std::move(*code);
    std::string code = produce();
    entry.store(code);
    return code;
}

}  // namespace weft
