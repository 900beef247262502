#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <iostream>
#include <sstream>

#include "tools/cli/commands.h"
#include "tools/console.h"
#include "tools/repl/line_editor.h"
#include "tools/repl/plots.h"
#include "tools/repl/statements.h"

namespace weft::cli {
namespace {

std::atomic<bool> interrupted;

std::string trim(const std::string& text) {
    const size_t first = text.find_first_not_of(" \t\r\n");
    return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(" \t\r\n") + 1 - first);
}

SessionOptions make_session_options(const ReplOptions& options) {
    SessionOptions made{options.module, options.launch, report};
    made.module.name = "<repl>";
    made.module.import_roots.insert(made.module.import_roots.begin(), ".");
    made.launch.output = print;
    made.launch.cancel = {std::shared_ptr<void>(), &interrupted};
    return made;
}

class Repl {
public:
    explicit Repl(const ReplOptions& options) : session_(Device(options.device), make_session_options(options)) {
        for (const std::string& file : options.files) load(file);
    }

    /// Continues after an error, and returns the exit status of the first error.
    int read_input() {
        for (std::string line; !is_finished_ && std::getline(std::cin, line);) {
            reader_.add_line(line);
            run_ready();
        }
        reader_.finish_input();
        run_ready();
        return first_failure_;
    }

    int read_terminal() {
        std::signal(SIGINT, [](int) { interrupted = true; });

        print(fmt::format("Weft {}. Type :help for help, and Ctrl-D to leave.\n", version()));
        editor_.emplace([this](const std::string& prefix) { return completions(prefix); });
        for (std::string text; !is_finished_;) {
            const LineEditor::Result result =
                editor_->read(reader_.is_pending() ? "... " : ">>> ", reader_.get_next_indentation(), text);
            if (result != LineEditor::Result::Line) {
                print("\n");
                is_finished_ = result == LineEditor::Result::End;
                reader_.discard();
                continue;
            }
            std::istringstream lines(text + '\n');
            for (std::string line; std::getline(lines, line);) reader_.add_line(line);
            if (trim(text).empty() && !LineEditor::has_more_input()) reader_.finish_block();
            run_ready();
        }
        return Success;
    }

private:
    struct Command {
        std::string_view name, operand, help;
        void (*handler)(Repl&, const std::string&);
    };

    template <Listing kind>
    static void list(Repl& self, const std::string& name) {
        const std::vector<Kernel> kernels = self.session_.kernel(name).instances();
        if (kernels.empty()) throw ArgumentError("kernel '" + name + "' is generic; give it types with wp.overload");
        for (const Kernel& kernel : kernels) print(kernel.listing(kind));
    }

    void load(const std::string& path) {
        session_.load(path);
        std::erase(loaded_files_, path);
        loaded_files_.push_back(path);
    }

    static void reload(Repl& self, const std::string&) {
        if (self.loaded_files_.empty()) throw ArgumentError("no file has been loaded; see :load");
        for (const std::string& path : self.loaded_files_) self.session_.load(path);
    }

    static void save(Repl& self, const std::string& path) {
        const auto is_target = [&](const std::string& file) {
            std::error_code missing;
            return std::filesystem::equivalent(file, path, missing);
        };
        if (std::ranges::any_of(self.loaded_files_, is_target))
            throw ArgumentError(
                fmt::format("cannot write '{}': it is a loaded file, whose host code would be lost", path));
        for (const std::string& omission : self.session_.save(path)) print(omission + "\n");
    }

    static void list_variables(Repl& self, const std::string&) {
        for (const auto& [name, description] : self.session_.describe_variables())
            print(fmt::format("{}: {}\n", name, description));
    }

    static void remarks(Repl& self, const std::string& name) {
        for (const Kernel& kernel : self.session_.kernel(name).instances()) report(kernel.remarks());
    }

    static void time(Repl& self, const std::string& statement) {
        const double before = self.session_.launch_seconds();
        Stopwatch watch;
        watch.time([&] { self.session_.execute(statement); });
        print(fmt::format("{:.3f} ms running kernels, {:.3f} ms in all\n",
                          1e3 * (self.session_.launch_seconds() - before), watch.milliseconds()));
    }

    static void profile(Repl& self, const std::string& statement) {
        const Profile profile;
        self.session_.execute(statement);
        profile.stop();
        print(profile.table());
    }

    Array evaluate_array(const std::string& expression) const {
        const Value value = session_.evaluate(expression);
        if (!value.array()) throw ArgumentError("expected an array, got " + value.type().name());
        return *value.array();
    }

    static void picture(Repl& self, const std::string& operand) {
        const std::string first_word = operand.substr(0, operand.find(' ')),
                          rest = trim(operand.substr(first_word.size()));
        if (!first_word.ends_with(".png"))
            return print(draw_image(Image(self.evaluate_array(operand)), get_output_canvas()));
        if (rest.empty()) throw ArgumentError("expected :picture FILE.png ARRAY");
        write_file(first_word, to_png(Image(self.evaluate_array(rest))));
    }

    static void plot(Repl& self, const std::string& expression) {
        print(draw_plot(self.evaluate_array(expression), get_output_canvas()));
    }

    static void help(Repl&, const std::string&) {
        print(
            R"(Type Python as in a Warp script; wp and np are imported. Define a kernel again to replace it. For example:
  wp.cross(wp.vec3(1.0, 0.0, 0.0), wp.vec3(0.0, 1.0, 0.0))
  a = wp.array([1.0, 2.0], dtype=float)     b = wp.zeros((4, 4), dtype=wp.vec3)
  wp.launch(kernel, dim=a.shape, inputs=[a, 2.0])
  with wp.Tape() as tape: ...     tape.backward(loss)     a.grad
  x = wp.array(np.linspace(0.0, 1.0, 100), dtype=float)     (x * x).sum()
  np.save("a.npy", a)     a = wp.array(np.load("a.npy"), dtype=float)
  help(wp.atomic_sub)

)");
        for (const Command& command : commands()) {
            print(fmt::format("  {:28}{}\n", fmt::format("{} {}", command.name, command.operand), command.help));
        }
    }

    static std::span<const Command> commands() {
        static constexpr std::array all = std::to_array<Command>({
            {":load", "FILE", "take a file's definitions",
             [](Repl& self, const std::string& path) { self.load(path); }},
            {":reload", "", "load those files again", reload},
            {":save", "FILE", "write the session as a program", save},
            {":variables", "", "list the variables", list_variables},
            {":source", "", "show the definitions",
             [](Repl& self, const std::string&) { print(self.session_.source()); }},
            {":ir", "KERNEL", "show its IR", list<Listing::Ir>},
            {":llvm", "KERNEL", "show its LLVM IR", list<Listing::Llvm>},
            {":asm", "KERNEL", "show its assembly", list<Listing::Assembly>},
            {":cuda", "KERNEL", "show its CUDA C++", list<Listing::Cuda>},
            {":ptx", "KERNEL", "show its PTX", list<Listing::Ptx>},
            {":remarks", "KERNEL", "say what the compiler made of it", remarks},
            {":time", "STATEMENT", "run it and time its launches", time},
            {":profile", "STATEMENT", "run it and list the time of each kernel", profile},
            {":device", "NAME", "move to cpu, cuda or cuda:N",
             [](Repl& self, const std::string& name) { self.session_.set_device(Device(name)); }},
            {":picture", "[FILE.png] ARRAY", "show a 2-D array as a picture, or save it", picture},
            {":plot", "ARRAY", "plot an array or a list against its indices", plot},
            {":help", "", "show this", help},
            {":quit", "", "leave", [](Repl& self, const std::string&) { self.is_finished_ = true; }},
        });
        return all;
    }

    std::vector<std::string> completions(const std::string& prefix) const {
        if (!prefix.starts_with(':')) return session_.completions(prefix);
        std::vector<std::string> names;
        for (const Command& command : commands()) {
            if (command.name.starts_with(prefix)) names.emplace_back(command.name);
        }
        std::ranges::sort(names);
        return names;
    }

    void execute_statement(const std::string& text) {
        const std::string line = trim(text);
        if (line == "exit" || line == "exit()" || line == "quit" || line == "quit()") return execute_statement(":quit");
        if (line == "help" || line == "help()") return execute_statement(":help");
        if (!line.starts_with(':')) return session_.execute(text);
        const std::string name = line.substr(0, line.find(' ')), operand = trim(line.substr(name.size()));
        const auto command = std::ranges::find(commands(), name, &Command::name);
        if (command == commands().end()) throw ArgumentError("no command is called " + name + "; see :help");
        if (operand.empty() != command->operand.empty()) {
            throw ArgumentError(trim(fmt::format("expected {} {}", name, command->operand)));
        }
        command->handler(*this, operand);
    }

    void run_ready() {
        while (const std::optional<std::string> statement = is_finished_ ? std::nullopt : reader_.next()) {
            if (editor_) editor_->add_to_history(*statement);
            interrupted = false;
            try {
                execute_statement(*statement);
            } catch (const std::exception&) {
                const Status status = report_failure();
                if (first_failure_ == Success) first_failure_ = status;
            }
        }
    }

    Session session_;
    std::vector<std::string> loaded_files_;
    StatementReader reader_{isatty(STDIN_FILENO) != 0};
    std::optional<LineEditor> editor_;
    Status first_failure_ = Success;
    bool is_finished_ = false;
};

}  // namespace

int repl(const ReplOptions& options) {
    Repl repl(options);
    return isatty(STDIN_FILENO) ? repl.read_terminal() : repl.read_input();
}

}  // namespace weft::cli
