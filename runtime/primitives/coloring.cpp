// Greedy graph coloring. Ties are broken as in Warp, so that solvers visit their constraints in the same order.
#include <algorithm>
#include <numeric>
#include <ranges>

#include "runtime/core/errors.h"
#include "runtime/primitives/operands.h"
#include "weft/primitives.h"

namespace weft {

using runtime::require_element_type;
using runtime::throw_argument_error;

namespace {

/// Adjacency lists in compressed sparse row form, each in the order of the edges.
class AdjacencyLists {
public:
    AdjacencyLists(const Array& edges, const Array& colors) {
        require_element_type(edges, Scalar::Int32, "edges");
        require_element_type(colors, Scalar::Int32, "colors");
        if (edges.shape().rank() != 2 || edges.shape()[1] != 2)
            throw_argument_error("invalid shape {} of 'edges'; expected (edge count, 2)", to_string(edges.shape()));
        if (colors.shape().rank() != 1)
            throw_argument_error("invalid shape {} of 'colors'; expected (node count,)", to_string(colors.shape()));
        const std::vector<int> endpoints = edges.to_vector<int>();
        offsets_.resize(colors.size() + 1);
        for (const auto [index, node] : std::views::enumerate(endpoints)) {
            if (node < 0 || node >= get_node_count())
                throw_argument_error("edge {} has the node {}, but the graph has {} nodes", index / 2, node,
                                     get_node_count());
            ++offsets_[node];
        }
        std::inclusive_scan(offsets_.begin(), offsets_.end(), offsets_.begin());
        neighbors_.resize(endpoints.size());
        for (size_t index = endpoints.size(); index-- > 0;)
            neighbors_[--offsets_[endpoints[index]]] = endpoints[index ^ 1];
    }

    int get_node_count() const { return static_cast<int>(offsets_.size() - 1); }
    std::span<const int> operator[](int node) const {
        return std::span(neighbors_).subspan(offsets_[node], offsets_[node + 1] - offsets_[node]);
    }

private:
    std::vector<size_t> offsets_;
    std::vector<int> neighbors_;
};

/// Disjoint sets of nodes, with constant-time moves. A removal fills its gap with the last member of the set.
class NodeSets {
public:
    NodeSets(int node_count, int set_count) : members(set_count), positions_(node_count) {}

    std::vector<std::vector<int>> members;

    void insert(int set, int node) {
        if (set >= std::ssize(members)) members.resize(set + 1);
        positions_[node] = members[set].size();
        members[set].push_back(node);
    }
    void erase(int set, int node) {
        const int last = members[set].back();
        members[set][positions_[last] = positions_[node]] = last;
        members[set].pop_back();
    }

private:
    std::vector<size_t> positions_;
};

/// Maximum cardinality search: each step visits a node with the most visited neighbors.
std::vector<int> order_by_cardinality(const AdjacencyLists& graph) {
    constexpr int visited = -1;
    const int node_count = graph.get_node_count();
    std::vector<int> order, weights(node_count);
    NodeSets frontier(node_count, 1);
    for (int max_weight = 0, next_root = 0; std::ssize(order) < node_count;) {
        while (max_weight > 0 && frontier.members[max_weight].empty()) --max_weight;
        while (weights[next_root] == visited) ++next_root;
        const int node = max_weight > 0 ? frontier.members[max_weight].front() : next_root;
        if (max_weight > 0) frontier.erase(max_weight, node);
        weights[node] = visited;
        order.push_back(node);
        for (const int neighbor : graph[node]) {
            int& weight = weights[neighbor];
            if (weight == visited) continue;
            if (weight > 0) frontier.erase(weight, neighbor);
            frontier.insert(++weight, neighbor);
            max_weight = std::max(max_weight, weight);
        }
    }
    return order;
}

std::vector<int> order_by_degree(const AdjacencyLists& graph) {
    auto order = std::views::iota(0, graph.get_node_count()) | std::ranges::to<std::vector>();
    std::ranges::sort(order, std::greater(), [&](int node) { return graph[node].size(); });
    return order;
}

}  // namespace

int color_graph(const Array& edges, const Array& colors, ColoringAlgorithm algorithm) {
    const AdjacencyLists graph(edges, colors);
    std::vector<int> node_colors(graph.get_node_count(), -1);
    // For each color, the last node that had a neighbor of that color.
    std::vector<int> last_conflicts;
    for (const int node :
         algorithm == ColoringAlgorithm::LargestDegreeFirst ? order_by_degree(graph) : order_by_cardinality(graph)) {
        for (const int neighbor : graph[node]) {
            if (node_colors[neighbor] >= 0) last_conflicts[node_colors[neighbor]] = node;
        }
        const auto available = std::ranges::find_if(last_conflicts, [&](int other) { return other != node; });
        node_colors[node] = static_cast<int>(available - last_conflicts.begin());
        if (available == last_conflicts.end()) last_conflicts.push_back(node);
    }
    colors.assign(node_colors);
    return static_cast<int>(last_conflicts.size());
}

ColorBalance balance_colors(const Array& edges, const Array& colors, int color_count, float target_ratio,
                            std::optional<int64_t> max_moves) {
    const AdjacencyLists graph(edges, colors);
    if (max_moves && *max_moves < 0) throw_argument_error("invalid move limit {}; expected 0 or more", *max_moves);
    if (color_count < 0 || color_count > graph.get_node_count())
        throw_argument_error("invalid color count {}; expected 0 to {}", color_count, graph.get_node_count());
    std::vector<int> node_colors = colors.to_vector<int>();
    NodeSets groups(graph.get_node_count(), color_count);
    for (const auto [node, color] : std::views::enumerate(node_colors)) {
        if (color < 0 || color >= color_count)
            throw_argument_error("node {} has the color {}, but there are {} colors", node, color, color_count);
        groups.insert(color, static_cast<int>(node));
    }
    if (color_count <= 1) return {1};

    const auto get_size = [&](int color) { return std::ssize(groups.members[color]); };
    const auto all_colors = std::views::iota(0, color_count);
    const auto get_ratio = [&] {
        const auto [min_size, max_size] = std::ranges::minmax(all_colors | std::views::transform(get_size));
        return static_cast<float>(max_size) / static_cast<float>(min_size);
    };
    const auto find_movable_node = [&](int source, int target) -> std::optional<int> {
        for (const int node : groups.members[source]) {
            if (std::ranges::none_of(graph[node], [&](int neighbor) { return node_colors[neighbor] == target; }))
                return node;
        }
        return std::nullopt;
    };

    ColorBalance balance{get_ratio()};
    for (int64_t move_count = 0; balance.ratio > target_ratio; ++move_count) {
        const int smallest = std::ranges::min(all_colors, {}, get_size),
                  largest = std::ranges::max(all_colors, {}, get_size);
        if (get_size(largest) - get_size(smallest) <= 2) break;
        std::optional<int> node = find_movable_node(largest, smallest);
        for (int color = 0; !node && color < color_count; ++color) {
            if (color != largest && color != smallest) node = find_movable_node(color, smallest);
        }
        balance.has_reached_move_limit = node && move_count == max_moves.value_or(graph.get_node_count());
        if (!node || balance.has_reached_move_limit) break;
        groups.erase(node_colors[*node], *node);
        groups.insert(smallest, *node);
        const float ratio = get_ratio();
        if (ratio > balance.ratio) break;
        node_colors[*node] = smallest;
        balance.ratio = ratio;
    }
    colors.assign(node_colors);
    return balance;
}

}  // namespace weft
