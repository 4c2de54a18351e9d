#include "abi/missing_operators.h"

#include <stdint.h>
#include <string.h>

#include "base/compiler.h"

/* clang-format off */
const char *const missing_operators[] = {
  /* Fourier transforms and sketches, which MXNet has only on a GPU */
  "_contrib_count_sketch", "_contrib_fft", "_contrib_ifft",
  /* MXNet's own plumbing */
  "_CrossDeviceCopy", "_CustomFunction", "_NDArray", "_Native",
  /* Graph sampling */
  "_contrib_dgl_adjacency", "_contrib_dgl_csr_neighbor_non_uniform_sample", "_contrib_dgl_csr_neighbor_uniform_sample",
  "_contrib_dgl_graph_compact", "_contrib_dgl_subgraph", "_contrib_edge_id",
  /* The legacy form of _cvimdecode */
  "_imdecode",
  /* Quantisation and MKL-DNN */
  "_contrib_calibrate_entropy", "_contrib_dequantize", "_contrib_quantize", "_contrib_quantize_asym",
  "_contrib_quantize_v2", "_contrib_quantized_act", "_contrib_quantized_batch_norm", "_contrib_quantized_concat",
  "_contrib_quantized_conv", "_contrib_quantized_elemwise_add", "_contrib_quantized_elemwise_mul",
  "_contrib_quantized_embedding", "_contrib_quantized_flatten", "_contrib_quantized_fully_connected",
  "_contrib_quantized_pooling", "_contrib_quantized_rnn", "_contrib_requantize", "_sg_mkldnn_conv",
  "_sg_mkldnn_fully_connected", "_sg_mkldnn_selfatt_qk", "_sg_mkldnn_selfatt_valatt",
  /* mx.np and mx.npx */
  "_npi_eig", "_npi_eigvals",
  /* MXNet's own gradient nodes */
  "_NoGradient", "_backward_Activation", "_backward_BatchNorm", "_backward_BatchNorm_v1", "_backward_BilinearSampler",
  "_backward_CachedOp", "_backward_Concat", "_backward_Convolution", "_backward_Convolution_v1",
  "_backward_Correlation", "_backward_Crop", "_backward_Custom", "_backward_CustomFunction", "_backward_Deconvolution",
  "_backward_Dropout", "_backward_Embedding", "_backward_FullyConnected", "_backward_GridGenerator",
  "_backward_GroupNorm", "_backward_IdentityAttachKLSparseReg", "_backward_InstanceNorm", "_backward_L2Normalization",
  "_backward_LRN", "_backward_LayerNorm", "_backward_LeakyReLU", "_backward_MakeLoss", "_backward_Pad",
  "_backward_Pooling", "_backward_Pooling_v1", "_backward_RNN", "_backward_ROIAlign", "_backward_ROIPooling",
  "_backward_RROIAlign", "_backward_SVMOutput", "_backward_SequenceLast", "_backward_SequenceMask",
  "_backward_SequenceReverse", "_backward_SliceChannel", "_backward_SoftmaxActivation", "_backward_SoftmaxOutput",
  "_backward_SparseEmbedding", "_backward_SpatialTransformer", "_backward_SwapAxis", "_backward_UpSampling",
  "_backward__CrossDeviceCopy", "_backward__NDArray", "_backward__Native", "_backward__contrib_DeformableConvolution",
  "_backward__contrib_DeformablePSROIPooling", "_backward__contrib_ModulatedDeformableConvolution",
  "_backward__contrib_MultiBoxDetection", "_backward__contrib_MultiBoxPrior", "_backward__contrib_MultiBoxTarget",
  "_backward__contrib_MultiProposal", "_backward__contrib_PSROIPooling", "_backward__contrib_Proposal",
  "_backward__contrib_SyncBatchNorm", "_backward__contrib_count_sketch", "_backward__contrib_fft",
  "_backward__contrib_ifft", "_backward_abs", "_backward_add", "_backward_amp_cast", "_backward_amp_multicast",
  "_backward_arccos", "_backward_arccosh", "_backward_arcsin", "_backward_arcsinh", "_backward_arctan",
  "_backward_arctanh", "_backward_backward_FullyConnected", "_backward_broadcast_add", "_backward_broadcast_div",
  "_backward_broadcast_exponential", "_backward_broadcast_gumbel", "_backward_broadcast_hypot",
  "_backward_broadcast_logistic", "_backward_broadcast_maximum", "_backward_broadcast_minimum",
  "_backward_broadcast_mod", "_backward_broadcast_mul", "_backward_broadcast_normal", "_backward_broadcast_pareto",
  "_backward_broadcast_power", "_backward_broadcast_rayleigh", "_backward_broadcast_sub", "_backward_broadcast_weibull",
  "_backward_cast", "_backward_cbrt", "_backward_clip", "_backward_col2im", "_backward_cond",
  "_backward_contrib_AdaptiveAvgPooling2D", "_backward_contrib_BatchNormWithReLU", "_backward_contrib_BilinearResize2D",
  "_backward_contrib_bipartite_matching", "_backward_contrib_boolean_mask", "_backward_contrib_box_iou",
  "_backward_contrib_box_nms", "_backward_copy", "_backward_cos", "_backward_cosh", "_backward_ctc_loss",
  "_backward_degrees", "_backward_diag", "_backward_div", "_backward_div_scalar", "_backward_dot", "_backward_erf",
  "_backward_erfinv", "_backward_expm1", "_backward_foreach", "_backward_gamma", "_backward_gammaln",
  "_backward_hard_sigmoid", "_backward_hypot", "_backward_hypot_scalar", "_backward_im2col", "_backward_image_crop",
  "_backward_image_normalize", "_backward_interleaved_matmul_encdec_qk", "_backward_interleaved_matmul_encdec_valatt",
  "_backward_interleaved_matmul_selfatt_qk", "_backward_interleaved_matmul_selfatt_valatt", "_backward_linalg_det",
  "_backward_linalg_extractdiag", "_backward_linalg_extracttrian", "_backward_linalg_gelqf", "_backward_linalg_gemm",
  "_backward_linalg_gemm2", "_backward_linalg_inverse", "_backward_linalg_makediag", "_backward_linalg_maketrian",
  "_backward_linalg_potrf", "_backward_linalg_potri", "_backward_linalg_slogdet", "_backward_linalg_sumlogdiag",
  "_backward_linalg_syevd", "_backward_linalg_syrk", "_backward_linalg_trmm", "_backward_linalg_trsm",
  "_backward_linear_reg_out", "_backward_log", "_backward_log10", "_backward_log1p", "_backward_log2",
  "_backward_log_softmax", "_backward_logistic_reg_out", "_backward_mae_reg_out", "_backward_max", "_backward_maximum",
  "_backward_maximum_scalar", "_backward_mean", "_backward_min", "_backward_minimum", "_backward_minimum_scalar",
  "_backward_mod", "_backward_mod_scalar", "_backward_moments", "_backward_mul", "_backward_mul_scalar",
  "_backward_nanprod", "_backward_nansum", "_backward_norm", "_backward_np_average", "_backward_np_broadcast_to",
  "_backward_np_column_stack", "_backward_np_concat", "_backward_np_cumsum", "_backward_np_diag",
  "_backward_np_diagflat", "_backward_np_diagonal", "_backward_np_dot", "_backward_np_dstack", "_backward_np_hstack",
  "_backward_np_matmul", "_backward_np_max", "_backward_np_mean", "_backward_np_min", "_backward_np_prod",
  "_backward_np_sum", "_backward_np_trace", "_backward_np_vstack", "_backward_np_where", "_backward_np_where_lscalar",
  "_backward_np_where_rscalar", "_backward_npi_arctan2", "_backward_npi_arctan2_scalar", "_backward_npi_broadcast_add",
  "_backward_npi_broadcast_div", "_backward_npi_broadcast_mod", "_backward_npi_broadcast_mul",
  "_backward_npi_broadcast_power", "_backward_npi_broadcast_sub", "_backward_npi_copysign",
  "_backward_npi_copysign_scalar", "_backward_npi_diff", "_backward_npi_einsum", "_backward_npi_flip",
  "_backward_npi_hypot", "_backward_npi_ldexp", "_backward_npi_ldexp_scalar", "_backward_npi_norm", "_backward_npi_pad",
  "_backward_npi_rarctan2_scalar", "_backward_npi_rcopysign_scalar", "_backward_npi_rldexp_scalar",
  "_backward_npi_solve", "_backward_npi_svd", "_backward_npi_tensordot", "_backward_npi_tensordot_int_axes",
  "_backward_npi_tensorinv", "_backward_npi_tensorsolve", "_backward_pdf_dirichlet", "_backward_pdf_exponential",
  "_backward_pdf_gamma", "_backward_pdf_generalized_negative_binomial", "_backward_pdf_negative_binomial",
  "_backward_pdf_normal", "_backward_pdf_poisson", "_backward_pdf_uniform", "_backward_pick", "_backward_power",
  "_backward_power_scalar", "_backward_prod", "_backward_radians", "_backward_rcbrt", "_backward_rdiv_scalar",
  "_backward_reciprocal", "_backward_relu", "_backward_repeat", "_backward_reshape", "_backward_reverse",
  "_backward_rmod_scalar", "_backward_rpower_scalar", "_backward_rsqrt", "_backward_sample_multinomial",
  "_backward_sigmoid", "_backward_sign", "_backward_sin", "_backward_sinh", "_backward_slice", "_backward_slice_axis",
  "_backward_slice_like", "_backward_smooth_l1", "_backward_softmax", "_backward_softmax_cross_entropy",
  "_backward_softmin", "_backward_softsign", "_backward_sparse_retain", "_backward_sqrt", "_backward_square",
  "_backward_square_sum", "_backward_squeeze", "_backward_stack", "_backward_sub", "_backward_sum", "_backward_take",
  "_backward_tan", "_backward_tanh", "_backward_tile", "_backward_topk", "_backward_tril", "_backward_where",
  "_backward_while_loop", "_broadcast_backward", "_contrib_backward_gradientmultiplier", "_contrib_backward_hawkesll",
  "_contrib_backward_index_copy", "_contrib_backward_quadratic", "_npi_backward_ediff1d", "_npi_backward_nan_to_num",
  "_npi_backward_polyval", "_npi_hsplit_backward", "_split_v2_backward",
};
/* clang-format on */

const int missing_operator_count = COUNT_OF(missing_operators);

void *missing_operator_handle(const char *name) {
  for (int i = 0; i < missing_operator_count; i++)
    if (strcmp(name, missing_operators[i]) == 0) return (void *)&missing_operators[i];
  return NULL;
}

const char *missing_operator_name(const void *handle) {
  uintptr_t offset = (uintptr_t)handle - (uintptr_t)missing_operators;
  return offset < sizeof missing_operators && offset % sizeof(char *) == 0 ? *(const char *const *)handle : NULL;
}
