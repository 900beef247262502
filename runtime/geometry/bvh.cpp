#include "runtime/geometry/arguments.h"
#include "runtime/geometry/tree.h"
#include "weft/geometry.h"

namespace weft {

struct runtime::BvhState {
    Array lowers, uppers;
    Tree tree;
};

namespace {

std::shared_ptr<runtime::BvhState> make_bvh_state(const Array& lowers, const Array& uppers,
                                                  const std::optional<Array>& groups) {
    const Type vec3 = Type::vector(Scalar::Float32, 3);
    runtime::require_array("lowers", lowers, {vec3, lowers.device()});
    runtime::require_array("uppers", uppers, {vec3, lowers.device(), lowers.size()});
    return std::make_shared<runtime::BvhState>(
        lowers, uppers, runtime::Tree(lowers.device(), lowers.size(), runtime::Tree::Leaves::Boxes, groups));
}

}  // namespace

Bvh::Bvh(const Array& lowers, const Array& uppers, const std::optional<Array>& groups)
    : Handle(make_bvh_state(lowers, uppers, groups)) {
    rebuild();
}

uint64_t Bvh::id() const { return state().tree.object()->id(); }

void Bvh::refit() const { state().tree.refit("refit_box_leaves", state().lowers, state().uppers); }

void Bvh::rebuild() const {
    state().tree.order_primitives("compute_box_centers", state().lowers, state().uppers);
    refit();
}

}  // namespace weft
