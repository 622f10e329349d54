// Compiled once per instruction set; see CMakeLists.txt.
#include "backend/cpu/kernels/attention.h"
#include "backend/cpu/kernels/decoding.h"
#include "backend/cpu/kernels/delta.h"
#include "backend/cpu/kernels/norms.h"
#include "backend/cpu/kernels/products.h"
#include "backend/cpu/kernels/rounding.h"
#include "backend/cpu/kernels/run_attention.h"
#include "backend/cpu/kernels/words.h"

namespace sayso::cpu::SAYSO_ISA {

static_assert(kLanes >= 4, "these compiler flags left Highway without vectors");

constexpr Kernels kKernels = {
    .inverse_rms = inverse_rms,
    .layer_norm = layer_norm,
    .round_row = round_to_int8<false>,
    .round_column = round_to_int8<true>,
    .column_bytes = kWidthStep + (kHalfSums ? 4 : 0),
    .place_column = place_column,
    .multiply_panel = multiply_panel,
    .takes_whole_rows = false,
    .finish_int8 = finish_int8,
    .multiply_f32 = multiply_f32,
    .finish_f32 = finish_f32,
    .find_decoder = find_decoder,
    .word_scale = Int16::key_scale,
    .round_words = round_words,
    .multiply_words = multiply_words,
    .geglu = geglu,
    .soft_cap = soft_cap,
    .log_sum_exp = log_sum_exp,
    .apply_rope = apply_rope,
    .attention_int16 = attention_kernels<Int16>(),
    .attention_f32 = attention_kernels<Float32>(),
    .attend_within_run = attend_within_run,
    .delta_bf16 = delta_kernels<std::uint16_t>(),
    .delta_f32 = delta_kernels<float>(),
    .spin = spin,
};

}  // namespace sayso::cpu::SAYSO_ISA
