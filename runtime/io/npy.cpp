// Between the elements of a `.npy` file and a kernel's.
#include "runtime/io/npy.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "runtime/array/array.h"
#include "runtime/core/capture.h"
#include "runtime/core/errors.h"
#include "runtime/core/numbers.h"
#include "runtime/io/npy_header.h"
#include "runtime/io/npz.h"
#include "weft/files.h"

namespace weft {
namespace runtime {
namespace {

using Extents = std::vector<int64_t>;

Extents packed_strides(int64_t size, const Extents& shape, bool fortran_order) {
    Extents strides(shape.size());
    for (size_t n = 0; n < shape.size(); ++n) {
        const size_t axis = fortran_order ? n : shape.size() - 1 - n;
        strides[axis] = size;
        size *= shape[axis];
    }
    return strides;
}

/// Copies numbers in any of the file's forms.
void read_numbers(const npy::Dtype& dtype, const std::byte* from, int64_t stride, NumberRun<std::byte> to,
                  size_t count) {
    const bool is_long_double = dtype.size == sizeof(long double);
    if (!dtype.big_endian && !is_long_double) return convert_numbers({from, *dtype.scalar, stride}, to, count);
    for (size_t n = 0; n < count; ++n) {
        std::array<std::byte, sizeof(long double)> bytes{};
        std::memcpy(bytes.data(), from + n * stride, dtype.size);
        if (dtype.big_endian) std::reverse(bytes.begin(), bytes.begin() + dtype.size);
        ir::Constant number = load_number(*dtype.scalar, bytes.data());
        if (is_long_double) {
            const auto wide = std::bit_cast<long double>(bytes);
            number = ir::Constant::of_float(ir::Scalar::F64, static_cast<double>(wide));
            if (std::isinf(number.as_float()) && !std::isinf(wide))
                throw_argument_error("float64 cannot hold {:g}", wide);
        }
        store_number(convert_number(number, to.type), to.data + n * to.stride);
    }
}

/// A file seen as an array of one element type.
class Elements {
public:
    Elements(npy::Contents file, ir::Type element) : file_(std::move(file)), element_(std::move(element)) {
        const size_t rank = file_.shape.size() - std::min(file_.shape.size(), element_.shape().size());
        const Extents trailing(file_.shape.begin() + rank, file_.shape.end());
        if (!std::ranges::equal(trailing, element_.shape())) {
            throw_argument_error("its shape {} does not end in {}, the shape of {}", format_tuple(file_.shape),
                                 format_tuple({element_.shape().begin(), element_.shape().end()}), element_.name());
        }
        shape.assign(file_.shape.begin(), file_.shape.begin() + rank);
        strides_ = packed_strides(file_.dtype.size, file_.shape, file_.fortran_order);
        locate(element_, file_.dtype, 0, {strides_.begin() + rank, strides_.end()});
    }

    Extents shape;

    void copy_to(std::byte* to) const {
        if (file_.data.empty()) return;
        const auto* from = reinterpret_cast<const std::byte*>(file_.data.data());
        const size_t items = file_.data.size() / file_.dtype.size;
        if (!file_.fortran_order && element_.is_numeric()) {
            read_numbers(file_.dtype, from, file_.dtype.size, {to, element_.scalar()}, items);
        } else {
            copy_axis(0, from, to);
        }
    }

private:
    /// Where one part of an element lies in the file.
    struct Source {
        const npy::Dtype* dtype;
        int64_t offset;
    };

    void locate(const ir::Type& type, const npy::Dtype& dtype, int64_t offset, const Extents& strides) {
        if (type.holds_array()) throw_argument_error("{} cannot come from a file, as it holds arrays", type.name());
        if (type.is_numeric() != dtype.scalar.has_value()) {
            throw_argument_error("expected {}, got {}", type.name(),
                                 dtype.scalar ? "numbers with no fields" : "a structured dtype");
        }
        if (type.is_numeric()) {
            const int columns = strides.size() == 2 ? type.shape()[1] : 1;
            for (int n = 0; n < std::ssize(type.scalars()); ++n) {
                const int64_t step = strides.empty() ? 0 : n / columns * strides.front() + n % columns * strides.back();
                sources_.push_back({&dtype, offset + step});
            }
            return;
        }
        for (const npy::Member& member : dtype.members) field_named(type, member.name);
        for (const ir::Field& field : type.fields()) {
            const auto member = std::ranges::find(dtype.members, field.name, &npy::Member::name);
            if (member == dtype.members.end())
                throw_argument_error("it lacks the field '{}' of {}", field.name, type.name());
            with_error_context("field", field.name, [&] {
                if (!std::ranges::equal(member->shape, field.type.shape())) {
                    throw_argument_error("expected {}, got the shape {}", field.type.name(),
                                         format_tuple(member->shape));
                }
                locate(field.type, member->dtype, offset + member->offset,
                       packed_strides(member->dtype.size, member->shape, false));
            });
        }
    }

    void copy_axis(size_t axis, const std::byte* from, std::byte*& to) const {
        if (axis + 1 < shape.size()) {
            for (int64_t n = 0; n < shape[axis]; ++n) copy_axis(axis + 1, from + n * strides_[axis], to);
            return;
        }
        const int64_t count = shape.empty() ? 1 : shape.back();
        for (size_t n = 0; n < sources_.size(); ++n) {
            const ir::ScalarField part = element_.scalars()[n];
            read_numbers(*sources_[n].dtype, from + sources_[n].offset, shape.empty() ? 0 : strides_[axis],
                         {to + part.offset, part.type, element_.size()}, count);
        }
        to += count * element_.size();
    }

    npy::Contents file_;
    ir::Type element_;
    Extents strides_;
    std::vector<Source> sources_;
};

/// NumPy has no bfloat16.
ir::Type as_saved(const ir::Type& type) {
    if (type.is_numeric()) return type.scalar() == ir::Scalar::BF16 ? type.with_scalar(ir::Scalar::F32) : type;
    std::vector<ir::Field> fields;
    for (const ir::Field& field : type.fields()) fields.push_back({field.name, as_saved(field.type)});
    return ir::Type::structure(type.name(), std::move(fields));
}

}  // namespace

Value value_from_npy(std::string_view bytes, const ir::Type& type) {
    const Elements elements(npy::parse(bytes), type);
    if (!elements.shape.empty())
        throw_argument_error("expected one {}, got an array {}", type.name(), format_tuple(elements.shape));
    ValueState value(type);
    elements.copy_to(value.bytes.data());
    return make_value(std::move(value));
}

}  // namespace runtime

using runtime::throw_argument_error;

Array from_npy(const Device& device, std::string_view bytes, const std::optional<Type>& element) {
    runtime::npy::Contents file = runtime::npy::parse(bytes);
    if (!element && !file.dtype.scalar) throw_argument_error("a structured dtype needs a struct type to be read as");
    const Type type = element ? *element : runtime::to_public(*file.dtype.scalar);
    const runtime::Elements elements(std::move(file), runtime::to_ir(type));
    if (elements.shape.empty()) throw_argument_error("it holds a single {}, not an array of them", type.name());
    const runtime::PauseCaptureScope paused;
    const Array array = Device().zeros(type, elements.shape);
    elements.copy_to(array.state().data());
    return device.is_cpu() ? array : array.to(device);
}

std::string to_npy(const Array& array) {
    const ir::Type& element = array.state().type.element();
    if (element.holds_array()) throw_argument_error("{} cannot go in a file, as it holds arrays", element.name());
    const ir::Type saved = runtime::as_saved(element);
    const Shape shape = array.shape();
    std::string file = runtime::npy::header(saved, {shape.begin(), shape.end()});
    if (shape.size() == 0) return file;

    const Array packed = runtime::on_host(array);
    const size_t start = file.size();
    file.resize(start + shape.size() * saved.size());
    auto* to = reinterpret_cast<std::byte*>(file.data() + start);
    const std::byte* from = packed.state().data();
    if (element.is_numeric()) {
        runtime::convert_numbers({from, element.scalar()}, {to, saved.scalar()}, shape.size() * saved.scalars().size());
        return file;
    }
    for (size_t n = 0; n < saved.scalars().size(); ++n) {  // Part by part, which leaves the padding zero.
        const ir::ScalarField source = element.scalars()[n], target = saved.scalars()[n];
        runtime::convert_numbers({from + source.offset, source.type, element.size()},
                                 {to + target.offset, target.type, saved.size()}, shape.size());
    }
    return file;
}

Array load_npy(const Device& device, const std::string& path, const std::optional<Type>& element) {
    const std::string bytes = runtime::ArrayPath(path).read();
    return runtime::with_error_context("file", path, [&] { return from_npy(device, bytes, element); });
}

void save_npy(const Array& array, const std::string& path) {
    write_file(path, runtime::with_error_context("file", path, [&] { return to_npy(array); }));
}

}  // namespace weft
