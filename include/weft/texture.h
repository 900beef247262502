#pragma once

#include "weft/device.h"

namespace weft {

namespace runtime {
struct TextureState;
}

enum class FilterMode : uint8_t { Closest, Linear };
/// What coordinates outside a texture read. `Border` reads zeros.
enum class AddressMode : uint8_t { Wrap, Clamp, Mirror, Border };

struct TextureOptions {
    /// Within a mipmap level, and between levels. Both default to `Closest` for 32-bit integers, and else to `Linear`.
    std::optional<FilterMode> filter;
    std::optional<FilterMode> mip_filter;
    /// For the coordinates u, v and w.
    std::array<AddressMode, 3> address_modes{AddressMode::Clamp, AddressMode::Clamp, AddressMode::Clamp};
    /// Whether coordinates run from 0 to 1, rather than to the texture's size.
    bool has_normalized_coordinates = true;
    /// Zero means all levels, down to one texel.
    int mip_level_count = 1;
};

/// A `wp.Texture1D`, `wp.Texture2D` or `wp.Texture3D`. It is sampled in software, in the same way on every device.
class WEFT_API Texture : public Handle<const runtime::TextureState> {
public:
    using Handle::Handle;
    /// Copies `texels`, whose axes are (depth, height, width) or the last one or two of those. An element is a scalar
    /// or a vector of 2 or 4, of float32, float16 or integers of up to 32 bits.
    explicit Texture(const Array& texels, const TextureOptions& options = {});

    /// Returns the kernel type of the textures that have `rank` axes.
    static Type get_type(int rank);

    /// The argument for a kernel, which is valid for as long as a copy of this handle exists.
    Value value() const;
    uint64_t id() const;
    /// The options, with the defaults resolved.
    const TextureOptions& options() const;
    /// The texture's own storage for a mipmap level. A write to it changes what kernels sample at that level.
    Array get_texels(int level = 0) const;
};

}  // namespace weft
