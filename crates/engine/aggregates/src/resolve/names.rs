//! The names of DuckDB's aggregates.

const SUPPORTED: &str = "any_value arg_max arg_max_null arg_min arg_min_null avg bit_and bit_or \
    bit_xor bool_and bool_or corr count count_if covar_pop covar_samp first last list max median \
    min mode product quantile_cont quantile_disc regr_intercept regr_r2 regr_slope sem stddev_pop \
    stddev_samp string_agg sum var_pop var_samp";

const REFUSED: &str = "approx_count_distinct approx_quantile approx_top_k arg_max_nulls_last \
    arg_min_nulls_last bitstring_agg combine_aggr decimal_average entropy favg fsum histogram \
    histogram_exact kahan_sum kurtosis kurtosis_pop lttb mad regr_avgx regr_avgy regr_count \
    regr_sxx regr_sxy regr_syy reservoir_quantile skewness sum_no_overflow sumkahan \
    variant_group_object";

pub(super) fn main_name(name: &str) -> Option<&'static str> {
    let name = match name {
        "argmax" | "max_by" => "arg_max",
        "argmin" | "min_by" => "arg_min",
        "mean" => "avg",
        "count_star" => "count",
        "countif" => "count_if",
        "arbitrary" => "first",
        "array_agg" => "list",
        "percentile_cont" => "quantile_cont",
        "quantile" | "percentile_disc" => "quantile_disc",
        "stddev" => "stddev_samp",
        "group_concat" | "listagg" => "string_agg",
        "variance" => "var_samp",
        name => name,
    };
    SUPPORTED.split(' ').find(|known| *known == name)
}

/// True as well of DuckDB's aggregates that the engine refuses.
pub fn is_aggregate(name: &str) -> bool {
    main_name(name).is_some() || REFUSED.split(' ').any(|refused| refused == name)
}
