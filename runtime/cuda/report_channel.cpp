#include "runtime/cuda/report_channel.h"

#include <bit>
#include <cstdio>
#include <cstring>

namespace weft::cuda {
namespace {

template <class Number>
void append_formatted(std::string& text, const std::string& format, Number number) {
    const size_t start = text.size(), length = std::max(std::snprintf(nullptr, 0, format.c_str(), number), 0);
    text.resize(start + length);
    std::snprintf(text.data() + start, length + 1, format.c_str(), number);
}

/// C's printf, over one word for each value.
void append_print(std::string& text, std::string_view format, const uint64_t* values) {
    for (size_t percent = 0; (percent = format.find('%')) != std::string_view::npos;) {
        text += format.substr(0, percent);
        const size_t end = format.find_first_not_of("-+ #0123456789.hl", percent + 1) + 1;
        const std::string conversion(format.substr(percent, end - percent));
        if (conversion.back() == '%') {
            text += '%';
        } else if (std::strchr("aAeEfFgG", conversion.back())) {
            append_formatted(text, conversion, std::bit_cast<double>(*values++));
        } else if (conversion.find('l') != std::string::npos) {
            append_formatted(text, conversion, *values++);
        } else {
            append_formatted(text, conversion, static_cast<uint32_t>(*values++));
        }
        format.remove_prefix(end);
    }
    text += format;
}

struct Registry {
    std::mutex mutex;
    std::vector<std::weak_ptr<ReportChannel>> channels;
};

Registry& get_registry() {
    static Registry& registry = *new Registry;
    return registry;
}

}  // namespace

std::shared_ptr<ReportChannel> ReportChannel::create(Context& context) {
    std::shared_ptr<ReportChannel> channel(new ReportChannel(context));
    const std::scoped_lock lock(get_registry().mutex);
    std::erase_if(get_registry().channels, [](const std::weak_ptr<ReportChannel>& other) { return other.expired(); });
    get_registry().channels.push_back(channel);
    return channel;
}

void ReportChannel::collect_all(Context& context, KernelReports& reports) {
    std::unique_lock lock(get_registry().mutex);
    const std::vector<std::weak_ptr<ReportChannel>> registered = get_registry().channels;
    lock.unlock();
    std::vector<std::pair<std::shared_ptr<ReportChannel>, uint64_t>> launch_counts;
    for (const std::weak_ptr<ReportChannel>& entry : registered) {
        const std::shared_ptr<ReportChannel> channel = entry.lock();
        if (channel && &channel->context_ == &context) launch_counts.emplace_back(channel, channel->get_launch_count());
    }
    const auto wait = [] { driver().synchronize_context(); };
    wait();
    for (const auto& [channel, launch_count] : launch_counts) channel->collect(launch_count, wait, reports);
}

ReportChannel::ReportChannel(Context& context)
    : context_(context),
      buffer_(context.allocate_now(sizeof(ReportBuffer))),
      has_reports_(context.allocate_pinned(sizeof(uint32_t))) {
    const ReportBuffer buffer = make_empty_buffer();
    transfer(buffer_.get(), &buffer, sizeof buffer);
}

ReportBuffer ReportChannel::make_empty_buffer() const {
    return {.has_reports = reinterpret_cast<uint32_t*>(has_reports_.get()),
            .prints = reinterpret_cast<uint64_t*>(prints_.get())};
}

void ReportChannel::transfer(void* to, const void* from, size_t bytes) const {
    driver().copy(to, from, bytes, context_.service_stream());
    driver().synchronize(context_.service_stream());
}

void ReportChannel::register_launch(LaunchRange& range, const std::shared_ptr<const LoadedProgram>& program,
                                    const Output& output, bool recorded) {
    range.reports = reinterpret_cast<ReportBuffer*>(buffer_.get());
    range.launch_id = static_cast<uint32_t>(launch_count_++ % UINT32_MAX + 1);
    range.fault_context.program = program->number;
    const uint64_t until = recorded ? UINT64_MAX : launch_count_;
    PendingLaunch& launch = by_program_[program->number];
    launch = {program, nullptr, std::max(launch.until, until)};
    if (program->program.prints.empty()) return;

    if (!prints_) {
        prints_ = context_.allocate_now(print_capacity * sizeof(uint64_t));
        const ReportBuffer buffer = make_empty_buffer();
        transfer(buffer_.get() + offsetof(ReportBuffer, prints), static_cast<const void*>(&buffer.prints),
                 sizeof(void*));
    }
    by_launch_id_[range.launch_id] = {program, output, until};
}

uint64_t ReportChannel::get_launch_count() {
    const std::scoped_lock lock(mutex_);
    return launch_count_;
}

bool ReportChannel::has_pending_launches() {
    const std::scoped_lock lock(mutex_);
    return !by_program_.empty();
}

void ReportChannel::collect(uint64_t finished, const std::function<void()>& wait, KernelReports& reports) {
    const std::scoped_lock lock(mutex_);
    volatile uint32_t& has_reports = *make_empty_buffer().has_reports;
    if (has_reports) {
        wait();
        ReportBuffer buffer{};
        transfer(&buffer, buffer_.get(), sizeof buffer);
        if (buffer.print_words > 0) read_prints(buffer.print_words, reports);
        if (buffer.faulted && !reports.fault) read_fault(buffer, reports);
        buffer = make_empty_buffer();
        transfer(buffer_.get(), &buffer, sizeof buffer);
        has_reports = 0;
    }
    for (auto* launches : {&by_program_, &by_launch_id_}) {
        std::erase_if(*launches, [&](const auto& entry) { return entry.second.until <= finished; });
    }
}

void ReportChannel::read_prints(uint64_t asked, KernelReports& reports) const {
    std::vector<uint64_t> words(std::min(asked, print_capacity));
    transfer(words.data(), prints_.get(), words.size() * sizeof(uint64_t));
    // A record that did not fit left a zero where it would have begun.
    for (size_t at = 0; at < words.size() && words[at] != 0;) {
        const uint64_t launch_id = words[at] >> 32;
        const PendingLaunch& launch = by_launch_id_.at(launch_id);
        const std::vector<PrintSite>& sites = launch.program->program.prints;
        std::vector<const uint64_t*> records;
        for (; at < words.size() && words[at] >> 32 == launch_id;
             at += print_header_words + sites.at(words[at + 1]).value_count) {
            records.push_back(&words[at]);
        }
        llvm::sort(records, [](const uint64_t* a, const uint64_t* b) { return std::pair(*a, a) < std::pair(*b, b); });
        std::string& text = reports.printed.emplace_back(launch.output, "").second;
        for (const uint64_t* record : records) append_print(text, sites[record[1]].format, record + print_header_words);
    }
    if (asked > print_capacity) {
        reports.printed.back().second +=
            "\n[output is cut short: the GPU holds 32 MiB of it between synchronisations]\n";
    }
}

void ReportChannel::read_fault(const ReportBuffer& buffer, KernelReports& reports) const {
    const auto low = [&](int word) { return static_cast<uint32_t>(buffer.fault[word]); };
    ir::FaultRecord record{static_cast<int32_t>(low(0)), static_cast<int32_t>(low(1)),
                           static_cast<int64_t>(uint64_t{low(3)} << 32 | low(2))};
    get_coordinates(buffer.fault_context, ~static_cast<uint32_t>(buffer.fault[0] >> 32), record.thread);
    reports.faulting_program = by_program_.at(buffer.fault_context.program).program;
    reports.fault = reports.faulting_program->program.faults.describe(record, buffer.fault_context.rank);
}

}  // namespace weft::cuda
