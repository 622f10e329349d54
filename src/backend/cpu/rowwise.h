#pragma once

#include "backend/cpu/workspace.h"

// The back end's cheap per-row operations, over the active rows. See Backend for what each does.
namespace sayso::cpu {

void import_rows(const Workspace& workspace, std::span<const float> values, Matrix& out);
void export_rows(const Workspace& workspace, const Matrix& in, std::span<float> values);
void embed(const Workspace& workspace, const Tensor& table, const Lookup& lookup, Matrix& out);
void embed_beliefs(const Workspace& workspace, const Tensor& table, float scale, Matrix& out);
void add_positions(const Workspace& workspace, const Tensor& table, Matrix& sum);
void normalise(const Workspace& workspace, const LayerNorm& norm, const Matrix& in, Matrix& out);
void normalise(const Workspace& workspace, const Norm& norm, bool canvas_only, Matrix& rows);
void merge(const Workspace& workspace, const Merge& merge, const Matrix& in, Matrix& sum);
void multiply(const Workspace& workspace, const Matrix& factors, Matrix& product);
void attend_bidirectional(const Workspace& workspace, Index heads, const Matrix& in, Matrix& out);

}  // namespace sayso::cpu
