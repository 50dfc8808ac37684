//! The names of DuckDB's aggregates.

/// Each function's main name, and then its other names.
const SUPPORTED: &[&[&str]] = &[
    &["any_value"],
    &["arg_max", "argmax", "max_by"],
    &["arg_max_null"],
    &["arg_min", "argmin", "min_by"],
    &["arg_min_null"],
    &["avg", "mean"],
    &["bit_and"],
    &["bit_or"],
    &["bit_xor"],
    &["bool_and"],
    &["bool_or"],
    &["corr"],
    &["count", "count_star"],
    &["count_if", "countif"],
    &["covar_pop"],
    &["covar_samp"],
    &["first", "arbitrary"],
    &["last"],
    &["list", "array_agg"],
    &["max"],
    &["median"],
    &["min"],
    &["mode"],
    &["product"],
    &["quantile_cont", "percentile_cont"],
    &["quantile_disc", "quantile", "percentile_disc"],
    &["regr_intercept"],
    &["regr_r2"],
    &["regr_slope"],
    &["sem"],
    &["stddev_pop"],
    &["stddev_samp", "stddev"],
    &["string_agg", "group_concat", "listagg"],
    &["sum"],
    &["var_pop"],
    &["var_samp", "variance"],
];

const REFUSED: &str = "approx_count_distinct approx_quantile approx_top_k arg_max_nulls_last \
    arg_min_nulls_last bitstring_agg combine_aggr decimal_average entropy favg fsum histogram \
    histogram_exact kahan_sum kurtosis kurtosis_pop lttb mad regr_avgx regr_avgy regr_count \
    regr_sxx regr_sxy regr_syy reservoir_quantile skewness sum_no_overflow sumkahan \
    variant_group_object";

pub(super) fn main_name(name: &str) -> Option<&'static str> {
    SUPPORTED.iter().find(|names| names.contains(&name)).map(|names| names[0])
}

/// True as well of DuckDB's aggregates that the engine refuses.
pub fn is_aggregate(name: &str) -> bool {
    main_name(name).is_some() || REFUSED.split(' ').any(|refused| refused == name)
}
