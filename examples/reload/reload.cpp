// Animates the kernel `shade` in a terminal, and compiles it again whenever its file or an import is saved.
// While the source has errors, the last valid kernel keeps running under the message.
#include <weft/weft.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <map>
#include <thread>

namespace {

constexpr int rows = 20, columns = 72;

class Animation {
public:
    explicit Animation(std::string path) : path_(std::move(path)) {}

    void draw(float time) {
        try {
            if (stamps_.empty() || has_changed()) reload();
            if (launch_) {
                launch_->set("time", time);
                launch_->run();
            }
        } catch (const weft::Error& error) {
            status_ = error.what();
        }
        std::string frame = "\x1b[H\x1b[J";
        for (int n = 0; n < rows * columns; ++n) {
            frame += " .:-=+*#%@"[brightness_[n] > 0 ? static_cast<int>(std::min(brightness_[n], 1.0F) * 9) : 0];
            if (n % columns == columns - 1) frame += '\n';
        }
        std::printf("%s%s\n", frame.c_str(), status_.c_str());
        std::fflush(stdout);
    }

private:
    static std::filesystem::file_time_type stamp_of(const std::string& path) {
        std::error_code absent;
        return std::filesystem::last_write_time(path, absent);
    }

    bool has_changed() const {
        return std::ranges::any_of(stamps_, [](const auto& file) { return stamp_of(file.first) != file.second; });
    }

    void reload() {
        stamps_[path_];
        for (auto& [file, stamp] : stamps_) stamp = stamp_of(file);
        const weft::Device cpu;
        const weft::Module module = weft::compile_file(cpu, path_);
        const weft::Launch launch =
            module["shade"].bind({rows, columns}, 0, cpu.wrap(brightness_.data(), {rows, columns}));
        launch.prepare();
        for (const std::string& file : module.files()) stamps_.emplace(file, stamp_of(file));
        launch_ = launch;  // This frees the old code.
        status_ = "version " + std::to_string(++version_) + " of " + path_;
    }

    std::string path_;
    std::map<std::string, std::filesystem::file_time_type> stamps_;
    std::vector<float> brightness_ = std::vector<float>(rows * columns);
    std::optional<weft::Launch> launch_;
    std::string status_;
    int version_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
    if (argc != 2) {
        std::fputs("usage: reload PATTERN.py\n", stderr);
        return 1;
    }
    Animation animation(argv[1]);
    constexpr std::chrono::duration<float> frame_time(0.04F);
    for (int frame = 0;; ++frame) {
        animation.draw(frame_time.count() * static_cast<float>(frame));
        std::this_thread::sleep_for(frame_time);
    }
}
