#include "codegen/cpu/emit/arithmetic.h"

#include <fmt/core.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Module.h>

#include "ir/diagnostics/diagnostic.h"

namespace weft::cpu {
namespace {

using enum ir::Opcode;
using Operands = llvm::ArrayRef<llvm::Value*>;
namespace Intrinsic = llvm::Intrinsic;

/// SLEEF's bound on the error, in tenths of an ulp. Its looser float32 trigonometry is three times as fast, and
/// about as good as a GPU's.
int error_bound(ir::Opcode code, ir::Scalar type) {
    if (type == ir::Scalar::F32 && llvm::is_contained({Sin, Cos, Tan, Asin, Acos, Atan, Atan2, Tanh}, code)) return 35;
    return code == Erfc ? 15 : 10;
}

/// SLEEF's `finz_` and `cinz_` routines give each lane the same bits at any width, whatever its neighbors hold.
std::string sleef_name(const CpuTarget& processor, ir::Opcode code, ir::Scalar type, int lanes) {
    const int bytes = lanes * size_of(type);
    const char* instructions = !processor.has_fma ? "sse4" : bytes == 64 ? "avx512f" : bytes == 32 ? "avx2" : "avx2128";
    return fmt::format("Sleef_{}inz_{}{}{}_u{}{}", processor.has_fma ? 'f' : 'c', name_of(code),
                       type == ir::Scalar::F32 ? 'f' : 'd', lanes, error_bound(code, type), instructions);
}

/// Calls SLEEF on one register at a time. A scalar or a short vector is padded to fill one.
llvm::Value* library_math(SimdBuilder& b, ir::Opcode code, ir::Scalar type, Operands operands) {
    const bool is_vector = operands[0]->getType()->isVectorTy();
    const int width = is_vector ? b.width : 1;
    const int lanes = std::clamp(width * size_of(type), 16, b.processor.vector_bytes) / size_of(type);
    llvm::Type* vector = llvm::FixedVectorType::get(b.scalar_type(type), lanes);
    const llvm::SmallVector<llvm::Type*, 2> parameters(operands.size(), vector);
    llvm::FunctionCallee routine = b.GetInsertBlock()->getModule()->getOrInsertFunction(
        sleef_name(b.processor, code, type, lanes), llvm::FunctionType::get(vector, parameters, false));
    auto* declaration = llvm::cast<llvm::Function>(routine.getCallee());
    declaration->setDoesNotAccessMemory();
    declaration->setDoesNotThrow();
    declaration->setWillReturn();

    Values registers;
    for (int first = 0; first < width; first += lanes) {
        llvm::SmallVector<int, 16> picked;
        for (int lane = 0; lane < lanes; ++lane) picked.push_back(first + lane % width);
        Values arguments;
        for (llvm::Value* operand : operands) {
            arguments.push_back(!is_vector       ? b.CreateVectorSplat(lanes, operand)
                                : lanes == width ? operand
                                                 : b.CreateShuffleVector(operand, picked));
        }
        registers.push_back(b.CreateCall(routine, arguments));
    }
    if (!is_vector) return b.CreateExtractElement(registers[0], uint64_t{0});
    if (lanes > width) return b.CreateShuffleVector(registers[0], llvm::createSequentialMask(0, width, 0));
    return registers.size() == 1 ? registers[0] : llvm::concatenateVectors(b, registers);
}

llvm::Value* convert(SimdBuilder& b, ir::Scalar from, ir::Scalar to, llvm::Value* x) {
    if (from == ir::Scalar::Bool) x = b.to_i1(x);
    llvm::Type* type = x->getType()->getWithNewType(b.scalar_type(to));
    llvm::Type* half = type->getWithNewType(b.getHalfTy());
    if (from == ir::Scalar::F16) return b.CreateFPExt(b.CreateBitCast(x, half), type);
    if (to == ir::Scalar::F16) return b.CreateBitCast(b.CreateFPTrunc(x, half), type);
    if (is_float(from)) {
        if (is_float(to)) return b.CreateFPCast(x, type);
        return is_signed(to) ? b.CreateFPToSI(x, type) : b.CreateFPToUI(x, type);
    }
    if (is_float(to)) return is_signed(from) ? b.CreateSIToFP(x, type) : b.CreateUIToFP(x, type);
    return b.CreateIntCast(x, type, is_signed(from));
}

llvm::Value* divide(SimdBuilder& b, ir::Opcode code, ir::Scalar type, llvm::Value* x, llvm::Value* y) {
    if (x->getType()->isVectorTy() && size_of(type) <= 4 && !llvm::isa<llvm::Constant>(y)) {
        // x86 cannot divide vectors of integers, but a double holds the quotient of two 32-bit ones closely enough.
        const auto real = [&](llvm::Value* value) { return convert(b, type, ir::Scalar::F64, value); };
        llvm::Value* quotient = b.CreateFreeze(convert(b, ir::Scalar::F64, type, b.CreateFDiv(real(x), real(y))));
        return code == Div ? quotient : b.CreateSub(x, b.CreateMul(quotient, y));
    }
    if (is_signed(type)) return code == Div ? b.CreateSDiv(x, y) : b.CreateSRem(x, y);
    return code == Div ? b.CreateUDiv(x, y) : b.CreateURem(x, y);
}

llvm::Value* compare(SimdBuilder& b, ir::Opcode code, ir::Scalar type, llvm::Value* x, llvm::Value* y) {
    using enum llvm::CmpInst::Predicate;
    constexpr std::array floats{FCMP_OEQ, FCMP_UNE, FCMP_OLT, FCMP_OLE};
    constexpr std::array signeds{ICMP_EQ, ICMP_NE, ICMP_SLT, ICMP_SLE}, unsigneds{ICMP_EQ, ICMP_NE, ICMP_ULT, ICMP_ULE};
    const auto& predicates = is_float(type) ? floats : is_signed(type) ? signeds : unsigneds;
    return b.from_i1(b.CreateCmp(predicates[code == Eq ? 0 : code == Ne ? 1 : code == Lt ? 2 : 3], x, y));
}

llvm::Value* integer_arithmetic(SimdBuilder& b, ir::Opcode code, ir::Scalar type, llvm::Value* x, llvm::Value* y) {
    switch (code) {
        case Add: return b.CreateAdd(x, y);
        case Sub: return b.CreateSub(x, y);
        case Mul: return b.CreateMul(x, y);
        case Div:
        case Rem: return divide(b, code, type, x, y);
        case Min: return b.CreateBinaryIntrinsic(is_signed(type) ? Intrinsic::smin : Intrinsic::umin, x, y);
        case Max: return b.CreateBinaryIntrinsic(is_signed(type) ? Intrinsic::smax : Intrinsic::umax, x, y);
        case And: return b.CreateAnd(x, y);
        case Or: return b.CreateOr(x, y);
        case Xor: return b.CreateXor(x, y);
        case Shl: return b.CreateShl(x, y);
        case Shr: return is_signed(type) ? b.CreateAShr(x, y) : b.CreateLShr(x, y);
        case Neg: return b.CreateNeg(x);
        case Abs: return is_signed(type) ? b.CreateBinaryIntrinsic(Intrinsic::abs, x, b.getFalse()) : x;
        case Not: return b.CreateNot(x);
        default: throw ir::InternalError(fmt::format("'{}' has no integer form", name_of(code)));
    }
}

llvm::Value* float_arithmetic(SimdBuilder& b, ir::Opcode code, ir::Scalar type, Operands operands) {
    llvm::Value *x = operands.front(), *y = operands.back();
    const auto intrinsic = [&](Intrinsic::ID id) { return b.CreateIntrinsic(id, x->getType(), operands); };
    switch (code) {
        case Add: return b.CreateFAdd(x, y);
        case Sub: return b.CreateFSub(x, y);
        case Mul: return b.CreateFMul(x, y);
        case Div: return b.CreateFDiv(x, y);
        case Rem: return b.CreateFRem(x, y);
        case Min:
        case Max: {
            llvm::Value* chosen = b.CreateSelect(code == Min ? b.CreateFCmpOLT(x, y) : b.CreateFCmpOGT(x, y), x, y);
            llvm::Value* is_missing = b.CreateFCmpUNO(y, y);
            const auto* literal = llvm::dyn_cast<llvm::Constant>(is_missing);
            return literal && literal->isNullValue() ? chosen : b.CreateSelect(is_missing, x, chosen);
        }
        case Neg: return b.CreateFNeg(x);
        case Abs: return intrinsic(Intrinsic::fabs);
        case Fma: return intrinsic(Intrinsic::fma);
        case CopySign: return intrinsic(Intrinsic::copysign);
        case Sqrt: return intrinsic(Intrinsic::sqrt);
        case Floor: return intrinsic(Intrinsic::floor);
        case Ceil: return intrinsic(Intrinsic::ceil);
        case Trunc: return intrinsic(Intrinsic::trunc);
        case Rint: return intrinsic(Intrinsic::roundeven);
        default: return library_math(b, code, type, operands);
    }
}

}  // namespace

llvm::Value* emit_arithmetic(SimdBuilder& b, ir::Opcode code, ir::Scalar from, ir::Scalar to, Operands operands) {
    llvm::Value *x = operands.front(), *y = operands.back();
    if (code == Select) return b.select(x, operands[1], y);
    if (code == Convert) return convert(b, from, to, x);
    if (code == Bitcast) {
        if (from == ir::Scalar::Ptr) x = b.CreatePtrToInt(x, x->getType()->getWithNewType(b.getInt64Ty()));
        if (to == ir::Scalar::Ptr) x = b.CreateBitCast(x, x->getType()->getWithNewType(b.getInt64Ty()));
        return b.CreateBitOrPointerCast(x, x->getType()->getWithNewType(b.scalar_type(to)));
    }
    if (is_comparison(code)) return compare(b, code, from, x, y);
    return is_float(from) ? float_arithmetic(b, code, from, operands) : integer_arithmetic(b, code, from, x, y);
}

}  // namespace weft::cpu
