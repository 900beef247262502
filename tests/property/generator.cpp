// Draws a kernel. Each draw is a statement of its own, since C++ leaves the order of a call's arguments open.
#include <algorithm>
#include <random>

#include "tests/property/model.h"

namespace weft::test {
namespace {

using namespace model;

constexpr Scalar int32 = Scalar::Int32;
constexpr int table_size = 37;
constexpr int sums_size = 5;
constexpr int local_array_size = 4;

class Generator {
public:
    Generator(unsigned seed, Flavor flavor, const std::set<int>& omitted)
        : random_(seed), flavor_(flavor), omitted_(omitted), grid_(draw_grid()) {
        real_ = is_smooth() ? Scalar::Float64 : Scalar::Float32;
        types_ = {int32, real_};
        if (!is_smooth()) {
            types_.push_back(any({Scalar::Float64, Scalar::Int64, Scalar::UInt32, Scalar::UInt8, Scalar::Int16}));
        }
        for (const Scalar type : types_) {
            add_buffer("table_" + Type(type).name(), type, table_size, false);
            add_buffer("x_" + Type(type).name(), type, grid_, false);
            add_buffer("y_" + Type(type).name(), type, grid_, true);
        }
        add_buffer("p", Type::vector(real_, 3), grid_, false);
        add_buffer("q", Type::vector(real_, 3), grid_, true);
        add_buffer("sums", is_smooth() ? real_ : int32, sums_size, true);
        add_buffer("counts", Type::vector(is_float(types_.back()) ? int32 : types_.back(), 3), sums_size, true);
        atomic_ = is_smooth() ? "add" : any({"add", "add", "min", "xor"});
    }

    RandomKernel kernel() {
        Block file{{flavor_ == Flavor::Exact ? "wp.set_module_options({'fuse_fp': False})" : ""}};
        add_rotate_function(file);
        for (int count = below(3); count > 0; --count) add_function(file);

        scope_ = {.is_kernel = true};
        for (const char* name : {"n", "i", "j"}) declare(name, int32, false);
        if (grid_.rank() == 1) scope_.visible.pop_back();
        Block body{{coordinates() + " = wp.tid()"}};
        add_body(body);
        for (const Scalar type : types_) {  // So that every variable matters.
            Expr total = own("y", type);
            for (const Variable& variable : scope_.visible) {
                if (variable.is_mutable && variable.type == type) total = binary("+", total, read(variable));
            }
            for (const Variable& array : scope_.arrays) {
                if (type == real_)
                    total = binary("+", total, read_local_array(array, literal(int32, below(local_array_size))));
            }
            body.append(numbered([&] { return store(total); }));
        }
        file.lines.emplace_back("@wp.kernel");
        file.nest("def k(n: int, " + buffer_list(false, true) + "):", body);

        std::string source;
        for (const std::string& line : file.lines) source += line + "\n";
        const int n = below(6);
        const auto evaluate = [n, body, grid = grid_, slots = scope_.slots](std::vector<Buffer>& buffers) {
            for (int64_t thread = 0; thread < grid.size(); ++thread) {
                Frame frame{buffers, std::vector<Number>(slots), thread};
                const int64_t columns = grid.rank() == 2 ? grid[1] : 1, row = thread / columns;
                std::ranges::copy(std::array<int64_t, 3>{n, row, thread % columns}, frame.variables.begin());
                body.run(frame);
            }
        };
        return {source, grid_, n, buffers_, evaluate, statements_};
    }

private:
    struct Variable {
        std::string name;
        Scalar type;
        int slot;
        bool is_mutable;
    };
    struct Scope {
        bool is_kernel = false;
        Scalar result = int32;
        std::vector<Variable> visible;
        /// Local arrays of reals. Each has `local_array_size` consecutive slots.
        std::vector<Variable> arrays;
        int slots = 0;
        int loops = 0;
    };
    struct Function {
        std::string name;
        Scalar result;
        Block body;
        int slots;
    };

    bool is_smooth() const { return flavor_ == Flavor::Smooth; }
    int below(size_t limit) { return static_cast<int>(random_() % limit); }
    template <class T>
    T any(const std::vector<T>& items) {
        return items[below(items.size())];
    }
    template <class T>
    T any(std::initializer_list<T> items) {
        return any(std::vector<T>(items));
    }

    Shape draw_grid() {
        if (below(2) == 0) return is_smooth() ? any({1, 7, 19}) : any({1, 7, 33, 131, 257});
        const int rows = any({1, 3, 5});
        return {rows, is_smooth() ? any({1, 3, 9}) : any({1, 3, 17, 67})};
    }

    double draw_number(Scalar type) {
        if (is_float(type)) return (below(65) - 32) / 8.0;
        return !is_smooth() && below(12) == 0 ? any({INT32_MIN, INT32_MAX, 255, 65536, -1000}) : below(31) - 10;
    }

    void add_buffer(const std::string& name, const Type& element, const Shape& shape, bool is_output) {
        Buffer buffer{name, element, shape, {}, is_output};
        const Scalar type = element.scalar();
        buffer.numbers.resize(shape.size() * (element.shape().empty() ? 1 : 3));
        for (Number& number : buffer.numbers) {
            number = round_to_type(type, is_float(type) ? below(1 << 30) / double{1 << 28} - 2 : draw_number(type));
        }
        buffers_.push_back(buffer);
    }

    size_t get_buffer_index(const std::string& name) const {
        return std::ranges::find(buffers_, name, &Buffer::name) - buffers_.begin();
    }

    /// Functions see only the buffers that any thread may index.
    std::string buffer_list(bool shared_only, bool annotated) const {
        std::string text;
        for (const Buffer& buffer : buffers_) {
            if (shared_only && !buffer.name.starts_with("table") && buffer.name != "sums") continue;
            text += (text.empty() ? "" : ", ") + buffer.name;
            if (annotated)
                text += ": wp.array" + std::string(buffer.shape.rank() == 2 ? "2d" : "") + "[wp." +
                        buffer.element.name() + "]";
        }
        return text;
    }

    std::string coordinates() const { return grid_.rank() == 2 ? "i, j" : "i"; }

    Variable declare(const std::string& name, Scalar type, bool is_mutable) {
        return scope_.visible.emplace_back(Variable{name, type, scope_.slots++, is_mutable});
    }
    Variable fresh(const std::string& prefix, Scalar type, bool is_mutable) {
        return declare(prefix + std::to_string(scope_.slots), type, is_mutable);
    }
    Variable any_variable(Scalar type, bool is_mutable) {
        std::vector<Variable> candidates;
        for (const Variable& variable : scope_.visible) {
            if (variable.type == type && variable.is_mutable >= is_mutable) candidates.push_back(variable);
        }
        return any(candidates);
    }

    // Expressions.

    static Expr read(const Variable& variable) {
        return {variable.type, variable.name, [slot = variable.slot](Frame& frame) { return frame.variables[slot]; }};
    }

    Expr own(const std::string& prefix, Scalar type) const {
        const std::string name = prefix + "_" + Type(type).name();
        return {type, name + "[" + coordinates() + "]",
                [at = get_buffer_index(name)](Frame& frame) { return frame.buffers[at].numbers[frame.thread]; }};
    }

    /// A negative index counts from the end.
    static Number& element(Buffer& buffer, Number index) {
        return buffer.numbers.at(static_cast<size_t>(index < 0 ? index + std::ssize(buffer.numbers) : index));
    }

    Expr looked_up(Scalar type, const Expr& index) const {
        const std::string name = "table_" + Type(type).name();
        return {type, name + "[" + index.text + "]", [at = get_buffer_index(name), value = index.value](Frame& frame) {
                    return element(frame.buffers[at], value(frame));
                }};
    }

    static Expr within(const Expr& index, int extent) {
        return binary("and", binary(">=", index, literal(int32, 0)), binary("<", index, literal(int32, extent)));
    }

    Expr read_neighbor(Scalar type) {
        const int step = any({-2, -1, 1, 3});
        const Expr index = binary("+", read(scope_.visible[grid_.rank()]), literal(int32, step));
        const std::string name = "x_" + Type(type).name();
        const Expr load{type, name + (grid_.rank() == 2 ? "[i, " : "[") + index.text + "]",
                        [step, at = get_buffer_index(name)](Frame& frame) {
                            return frame.buffers[at].numbers.at(frame.thread + step);
                        }};
        return choice(within(index, grid_[grid_.rank() - 1]), load, literal(type, draw_number(type)));
    }

    Expr component() {
        const int axis = below(3);
        return {real_, "p[" + coordinates() + "]." + "xyz"[axis], [axis, at = get_buffer_index("p")](Frame& frame) {
                    return frame.buffers[at].numbers[3 * frame.thread + axis];
                }};
    }

    static Number& get_local_element(Frame& frame, const Variable& array, Number index) {
        return frame.variables.at(array.slot + (static_cast<int>(index) + local_array_size) % local_array_size);
    }

    static Expr read_local_array(const Variable& array, const Expr& index) {
        return {array.type, array.name + "[" + index.text + "]",
                [=](Frame& frame) { return get_local_element(frame, array, index.value(frame)); }};
    }

    Expr leaf(Scalar type) {
        const int kind = below(scope_.is_kernel ? 10 : 6);
        if (kind == 0) return literal(type, draw_number(type));
        if (kind < 6) return read(any_variable(type, false));
        if (kind == 6) return read_neighbor(type);
        return kind == 7 && type == real_ ? component() : own(kind == 8 ? "y" : "x", type);
    }

    /// An int32 strictly between minus the limit and the limit.
    Expr small(int limit, int depth) { return binary("%", expression(int32, depth), literal(int32, limit)); }

    Expr call(Scalar type, int depth) {
        std::vector<Function> candidates;
        std::ranges::copy_if(functions_, std::back_inserter(candidates),
                             [&](const Function& f) { return f.result == type; });
        if (candidates.empty()) return leaf(type);
        const Function function = any(candidates);
        std::vector<Expr> arguments;
        std::string text = function.name + "(";
        for (const Scalar parameter : types_) text += arguments.emplace_back(expression(parameter, depth)).text + ", ";
        return {type, text + buffer_list(true, false) + ")", [=](Frame& frame) {
                    Frame inner{frame.buffers, std::vector<Number>(function.slots), frame.thread};
                    for (size_t n = 0; n < arguments.size(); ++n) inner.variables[n] = arguments[n].value(frame);
                    function.body.run(inner);
                    return inner.result;
                }};
    }

    Expr integer_operation(const Expr& a, int depth) {
        const int kind = below(8);
        if (kind == 0) return unary(Type(a.type).name().starts_with('u') ? "~" : any({"-", "~", "abs"}), a);
        if (kind == 1) {
            const Expr count = binary("&", expression(a.type, depth), literal(a.type, 7));
            return binary(any({"<<", ">>"}), a, count);
        }
        if (kind == 2) {
            const Expr divisor = below(2) ? read(any_variable(a.type, false)) : literal(a.type, any({2, 3, 8, -5}));
            return choice(binary("!=", divisor, literal(a.type, 0)), binary(any({"/", "//", "%"}), a, divisor), a);
        }
        const Expr b = expression(a.type, depth);
        return binary(any({"+", "+", "-", "*", "&", "|", "^", "min", "max"}), a, b);
    }

    Expr float_operation(const Expr& a, int depth) {
        const int kind = below(8);
        if (kind < 2 && flavor_ != Flavor::Exact) return unary(any({"sin", "cos", "tanh", "atan"}), a);
        if (kind < 2) return below(2) ? unary("sqrt", unary("abs", a)) : unary(any({"-", "floor", "ceil"}), a);
        const Expr b = expression(a.type, depth);
        if (kind == 2) return binary("/", a, binary("+", binary("*", b, b), literal(a.type, is_smooth() ? 1 : 0.125)));
        // Either zero may be the smaller, and adding zero makes them the same.
        if (kind == 3 && !is_smooth()) return binary("+", binary(any({"min", "max"}), a, b), literal(a.type, 0));
        const std::string op = any({"+", "-", "*"});
        return binary(op, a, op == "*" && is_smooth() ? unary("sin", b) : b);
    }

    Expr expression(Scalar type, int depth) {
        const int kind = below(14);
        if (depth-- == 0 || kind < 2) return leaf(type);
        if (kind == 2) return looked_up(type, small(table_size, depth));
        if (kind == 3) {  // The lanes that fail the guard hold out-of-range indices.
            const Expr index = read(any_variable(int32, false));
            return choice(within(index, table_size), looked_up(type, index), expression(type, depth));
        }
        if (kind == 4) return call(type, depth);
        if (kind == 13 && type == real_ && !scope_.arrays.empty()) {
            const Variable array = any(scope_.arrays);
            return read_local_array(array, small(local_array_size, depth));
        }
        if (kind == 5) return cast(type, is_smooth() ? small(4, depth) : expression(any(types_), depth));
        const Expr a = expression(type, depth);
        if (kind > 6) return is_float(type) ? float_operation(a, depth) : integer_operation(a, depth);
        const Expr test = condition(depth), b = expression(type, depth);
        return choice(test, a, b, below(2));
    }

    Expr condition(int depth) {
        if (depth > 0 && below(3) == 0) {
            const Expr a = condition(depth - 1), b = condition(depth - 1);
            return below(4) == 0 ? unary("not", a) : binary(any({"and", "or"}), a, b);
        }
        const Scalar type = any(types_);
        const Expr a = expression(type, depth), b = leaf(type);
        // Without the odd offset, floats that are often equal would put a step where the derivative is measured.
        if (is_smooth() && is_float(type)) return binary(any({"<", ">"}), a, binary("+", b, literal(type, 0.0137)));
        return binary(any({"<", "<=", ">", ">=", "!=", "=="}), a, b);
    }

    // Statements.

    static Block simple(const std::string& line, const std::function<void(Frame&)>& effect, Flow flow = Flow::Next) {
        return {{line}, {[=](Frame& frame) {
                    effect(frame);
                    return flow;
                }}};
    }

    static Block assign(const Variable& variable, const Expr& to) {
        return simple(variable.name + " = " + to.text,
                      [slot = variable.slot, value = to.value](Frame& frame) { frame.variables[slot] = value(frame); });
    }

    Block store(const Expr& stored) const {
        return simple(own("y", stored.type).text + " = " + stored.text,
                      [at = get_buffer_index("y_" + Type(stored.type).name()), value = stored.value](Frame& frame) {
                          frame.buffers[at].numbers[frame.thread] = value(frame);
                      });
    }

    Block store_vector() {
        const std::array parts{expression(real_, 1), leaf(real_), leaf(real_)};
        return simple("q[" + coordinates() + "] = wp." + Type::vector(real_, 3).name() + "(" + parts[0].text + ", " +
                          parts[1].text + ", " + parts[2].text + ")",
                      [parts, at = get_buffer_index("q")](Frame& frame) {
                          for (int n = 0; n < 3; ++n)
                              frame.buffers[at].numbers[3 * frame.thread + n] = parts[n].value(frame);
                      });
    }

    /// `target OP= operand`. `locate` returns the number that the text `target` denotes.
    static Block update(const std::string& target, const std::string& op, const Expr& operand,
                        const std::function<Number&(Frame&)>& locate) {
        return simple(target + " " + op + "= " + operand.text, [=](Frame& frame) {
            Number& number = locate(frame);
            number = binary(op, {operand.type, "", [&](Frame&) { return number; }}, operand).value(frame);
        });
    }

    /// Updates a component of the thread's own element, or of an element that all threads share.
    Block update_component() {
        const bool is_shared = below(2);
        const size_t at = get_buffer_index(is_shared ? "counts" : "q");
        const Expr index = small(sums_size, 1);
        const Expr axis = below(2) ? literal(int32, below(3)) : binary("&", expression(int32, 1), literal(int32, 1));
        const Expr operand = expression(buffers_[at].element.scalar(), 1);
        const std::string target = (is_shared ? "counts[" + index.text : "q[" + coordinates()) + "][" + axis.text + "]";
        return update(target, any({"+", "-"}), operand, [=](Frame& frame) -> Number& {
            const Number position = is_shared ? index.value(frame) : frame.thread;
            return element(frame.buffers[at], 3 * position + axis.value(frame));
        });
    }

    /// Updates an element of a local array, or assigns the whole array, which copies it.
    Block update_local_array() {
        const Variable array = any(scope_.arrays), other = any(scope_.arrays);
        const int kind = below(6);
        if (kind == 0) return clear_local_array(array);
        if (kind < 3) {
            const int shift = kind - 1;
            return simple(array.name + " = " + (shift ? "rotate(" + other.name + ")" : other.name), [=](Frame& frame) {
                std::array<Number, local_array_size> copy{};
                for (int n = 0; n < local_array_size; ++n) copy[n] = get_local_element(frame, other, n - shift);
                std::ranges::copy(copy, frame.variables.begin() + array.slot);
            });
        }
        const Expr index = small(local_array_size, 1), operand = expression(real_, 1);
        return update(read_local_array(array, index).text, any({"+", "-"}), operand,
                      [=](Frame& frame) -> Number& { return get_local_element(frame, array, index.value(frame)); });
    }

    std::string get_zeros_text() const {
        return "wp.zeros(shape=" + std::to_string(local_array_size) + ", dtype=" + get_type_syntax(real_) + ")";
    }

    Block clear_local_array(const Variable& array) const {
        return simple(array.name + " = " + get_zeros_text(),
                      [=](Frame& frame) { std::fill_n(frame.variables.begin() + array.slot, local_array_size, 0); });
    }

    Block atomic() {
        const size_t at = get_buffer_index("sums");
        const Expr index = below(3) == 0 ? literal(int32, 1) : small(sums_size, 1);
        const Expr operand = expression(buffers_[at].element.scalar(), 1);
        const std::string op = atomic_ == "add" ? "+" : atomic_ == "xor" ? "^" : atomic_;
        return simple("wp.atomic_" + atomic_ + "(sums, " + index.text + ", " + operand.text + ")", [=](Frame& frame) {
            Number& target = element(frame.buffers[at], index.value(frame));
            const Number offered = operand.value(frame);
            target = binary(op, {operand.type, "", [&](Frame&) { return target; }},
                            {operand.type, "", [&](Frame&) { return offered; }})
                         .value(frame);
        });
    }

    Block return_value() {
        const Expr result = expression(scope_.result, 2);
        return simple("return " + result.text, [=](Frame& frame) { frame.result = result.value(frame); }, Flow::Return);
    }

    Block leave() {
        const int kind = scope_.loops > 0 ? below(5) : 0;
        if (kind == 0) return scope_.is_kernel ? simple("return", [](Frame&) {}, Flow::Return) : return_value();
        return simple(kind < 3 ? "break" : "continue", [](Frame&) {}, kind < 3 ? Flow::Break : Flow::Continue);
    }

    Block branch(int depth) {
        const Expr test = condition(1);
        std::array arms{block(depth), below(2) ? block(depth) : Block()};
        for (Block& arm : arms) {
            if (below(scope_.loops > 0 ? 3 : 8) == 0) arm.append(numbered([&] { return leave(); }));
        }
        Block made{{}, {[=](Frame& frame) { return arms[test.value(frame) == 0].run(frame); }}};
        made.nest("if " + test.text + ":", arms[0]);
        if (!arms[1].lines.empty()) made.nest("else:", arms[1]);
        return made;
    }

    /// The loop's own variable goes out of scope after it.
    Block loop_body(int depth) {
        ++scope_.loops;
        Block body = block(depth);
        --scope_.loops;
        scope_.visible.pop_back();
        return body;
    }

    Block for_loop(int depth) {
        const Expr start = below(2) ? literal(int32, 0) : small(3, 1);
        const int kind = below(4);
        const Expr stop = kind == 0                       ? literal(int32, below(4))
                          : kind == 1 && scope_.is_kernel ? read(scope_.visible[0])
                                                          : small(6, 1);
        const int step = any({1, 1, 1, 2, -1});
        const Variable index = fresh("m", int32, false);
        const Block body = loop_body(depth);
        Block made{{}, {[=](Frame& frame) {
                       const auto first = static_cast<int>(start.value(frame)),
                                  end = static_cast<int>(stop.value(frame));
                       for (int n = first; step > 0 ? n < end : n > end; n += step) {
                           frame.variables[index.slot] = n;
                           const Flow flow = body.run(frame);
                           if (flow == Flow::Return) return flow;
                           if (flow == Flow::Break) break;
                       }
                       return Flow::Next;
                   }}};
        made.nest(
            "for " + index.name + " in range(" + start.text + ", " + stop.text + ", " + std::to_string(step) + "):",
            body);
        return made;
    }

    Block while_loop(int depth) {
        const Variable count = fresh("w", int32, false);
        const Expr is_below_limit = binary("<", read(count), literal(int32, 1 + below(6)));
        const Expr test = binary("and", is_below_limit, condition(1));
        Block body = assign(count, binary("+", read(count), literal(int32, 1)));
        body.append(loop_body(depth));
        Block made = assign(count, literal(int32, 0));
        made.nest("while " + test.text + ":", body);
        made.steps.emplace_back([=](Frame& frame) {
            Flow flow = Flow::Next;
            while (flow != Flow::Break && flow != Flow::Return && test.value(frame) != 0) flow = body.run(frame);
            return flow == Flow::Return ? flow : Flow::Next;
        });
        return made;
    }

    Block statement(int depth) {
        const int kind = below(depth > 0 ? 16 : 8);
        if (kind >= 8) return kind < 12 ? branch(depth - 1) : kind < 14 ? for_loop(depth - 1) : while_loop(depth - 1);
        if (kind == 0) return atomic();
        if (kind == 2 && scope_.is_kernel) return update_component();
        if (kind < 5 && kind > 2 && !scope_.arrays.empty()) return update_local_array();
        if (kind == 1 && scope_.is_kernel) return below(3) ? store(expression(any(types_), 2)) : store_vector();
        const Variable variable = any_variable(any(types_), true);
        const Expr value = expression(variable.type, 2);
        return assign(variable, below(2) ? value : binary("+", read(variable), value));
    }

    /// Draws the same numbers whether or not the statement is left out.
    Block numbered(const std::function<Block()>& draw) {
        const int number = statements_++;
        const Block made = draw();
        return omitted_.contains(number) ? Block() : made;
    }

    Block block(int depth, int min_count = 1) {
        Block made;
        for (int count = min_count + below(3); count > 0; --count)
            made.append(numbered([&] { return statement(depth); }));
        return made;
    }

    void add_body(Block& body) {
        for (const Scalar type : types_) {
            for (int copy = 0; copy < 2; ++copy) {
                const bool varies = scope_.is_kernel && copy == 0;
                body.append(assign(fresh("v", type, true), varies ? own("x", type) : literal(type, draw_number(type))));
            }
        }
        for (int count = any({0, 0, 1, 2}); count > 0; --count) {
            scope_.arrays.push_back({"s" + std::to_string(scope_.slots), real_, scope_.slots, true});
            scope_.slots += local_array_size;
            body.append(clear_local_array(scope_.arrays.back()));
        }
        body.append(scope_.is_kernel ? block(3, 3) : block(2));
    }

    void add_rotate_function(Block& file) const {
        Block body{{"result = " + get_zeros_text()}};
        body.nest("for n in range(" + std::to_string(local_array_size) + "):", {{"result[n] = items[n - 1]"}});
        body.lines.emplace_back("return result");
        file.lines.emplace_back("@wp.func");
        file.nest("def rotate(items: wp.array[" + get_type_syntax(real_) + "]):", body);
    }

    void add_function(Block& file) {
        scope_ = {.result = any(types_)};
        const std::string name = "f" + std::to_string(functions_.size());
        std::string heading = "def " + name + "(";
        for (const Scalar type : types_) heading += fresh("a", type, true).name + ": " + get_type_syntax(type) + ", ";
        Block body;
        add_body(body);
        body.append(return_value());
        file.lines.emplace_back("@wp.func");
        file.nest(heading + buffer_list(true, true) + "):", body);
        functions_.push_back({name, scope_.result, body, scope_.slots});
    }

    std::mt19937 random_;
    Flavor flavor_;
    const std::set<int>& omitted_;
    Shape grid_;
    Scalar real_;
    std::vector<Scalar> types_;
    std::vector<Buffer> buffers_;
    std::string atomic_;  ///< One operator for all of a kernel's atomics, so that their order cannot matter.
    std::vector<Function> functions_;
    Scope scope_;
    int statements_ = 0;
};

}  // namespace

RandomKernel random_kernel(unsigned seed, Flavor flavor, const std::set<int>& omitted) {
    return Generator(seed, flavor, omitted).kernel();
}

}  // namespace weft::test
