#include "stream/access/functions.h"

#include "base/array.h"

#include <string.h>

/* Each name has a space after it. */
struct group {
    enum builtin_class class;
    const char *names;
};

/* DuckDB's scalar and aggregate functions that compute from their arguments, or tell of the clock
 * or the session. In three parts, since C promises strings of only 4095 bytes. */
static const char duckdb_a_to_i[] =
    "abs acos acosh add age aggregate ago alias any_value apply approx_count_distinct "
    "approx_quantile approx_top_k arbitrary arg_max arg_max_null arg_max_nulls_last arg_min "
    "arg_min_null arg_min_nulls_last argmax argmin array_agg array_aggr array_aggregate "
    "array_append array_apply array_cat array_concat array_contains array_cosine_distance "
    "array_cosine_similarity array_cross_product array_distance array_distinct array_dot_product "
    "array_extract array_filter array_grade_up array_has array_has_all array_has_any "
    "array_indexof array_inner_product array_intersect array_length array_negative_dot_product "
    "array_negative_inner_product array_pop_back array_pop_front array_position array_prepend "
    "array_push_back array_push_front array_reduce array_resize array_reverse array_reverse_sort "
    "array_select array_slice array_sort array_to_json array_to_string "
    "array_to_string_comma_default array_transform array_unique array_value array_where array_zip "
    "ascii asin asinh atan atan2 atanh avg bar base64 bin bit_and bit_count bit_length bit_or "
    "bit_position bit_xor bitstring bitstring_agg bool_and bool_or can_cast_implicitly "
    "cardinality cast_to_type cbrt ceil ceiling century char_length character_length chr "
    "col_description combine concat concat_ws constant_or_null contains corr cos cosh cot count "
    "count_if count_star countif covar_pop covar_samp create_sort_key cume_dist current_catalog "
    "current_connection_id current_database current_date current_localtime current_localtimestamp "
    "current_query current_query_id current_role current_schema current_schemas "
    "current_transaction_id current_user currval damerau_levenshtein date_add date_diff date_part "
    "date_sub date_trunc datediff datepart datesub datetrunc day dayname dayofmonth dayofweek "
    "dayofyear days_in_month decade decode degrees dense_rank divide editdist3 element_at encode "
    "ends_with entropy enum_code enum_first enum_last enum_range enum_range_boundary epoch "
    "epoch_ms epoch_ns epoch_us equi_width_bins era error even exp factorial favg fdiv fill "
    "filter finalize first first_value flatten floor fmod format format_bytes format_pg_type "
    "format_type formatreadabledecimalsize formatreadablesize from_base64 from_binary from_hex "
    "from_json from_json_strict fsum gamma gcd gen_random_uuid generate_series "
    "generate_subscripts geomean geometric_mean get_bit get_current_time get_current_timestamp "
    "get_type getvariable grade_up greatest greatest_common_divisor group_concat hamming "
    "has_any_column_privilege has_column_privilege has_database_privilege "
    "has_foreign_data_wrapper_privilege has_function_privilege has_language_privilege "
    "has_schema_privilege has_sequence_privilege has_server_privilege has_table_privilege "
    "has_tablespace_privilege hash hex histogram_exact hour icu_sort_key ilike_escape "
    "in_search_path inet_client_addr inet_client_port inet_server_addr inet_server_port instr "
    "is_histogram_other_bin isfinite isinf isnan isodow isoyear ";
static const char duckdb_j_to_p[] =
    "jaccard jaro_similarity jaro_winkler_similarity json json_array json_array_length "
    "json_contains json_exists json_extract json_extract_path json_extract_path_text "
    "json_extract_string json_group_array json_group_object json_group_structure json_keys "
    "json_merge_patch json_object json_pretty json_quote json_structure json_transform "
    "json_transform_strict json_type json_valid json_value julian kahan_sum kurtosis kurtosis_pop "
    "lag last last_day last_value lcase lcm lead least least_common_multiple left left_grapheme "
    "len length length_grapheme levenshtein lgamma like_escape list list_aggr list_aggregate "
    "list_any_value list_append list_apply list_approx_count_distinct list_avg list_bit_and "
    "list_bit_or list_bit_xor list_bool_and list_bool_or list_cat list_concat list_contains "
    "list_cosine_distance list_cosine_similarity list_count list_distance list_distinct "
    "list_dot_product list_element list_entropy list_extract list_filter list_first list_grade_up "
    "list_has list_has_all list_has_any list_histogram list_indexof list_inner_product "
    "list_intersect list_kurtosis list_kurtosis_pop list_last list_mad list_max list_median "
    "list_min list_mode list_negative_dot_product list_negative_inner_product list_pack "
    "list_position list_prepend list_product list_reduce list_resize list_reverse "
    "list_reverse_sort list_select list_sem list_skewness list_slice list_sort list_stddev_pop "
    "list_stddev_samp list_string_agg list_sum list_transform list_unique list_value list_var_pop "
    "list_var_samp list_where list_zip listagg ln log log10 log2 lower lpad ltrim mad make_date "
    "make_time make_timestamp make_timestamp_ms make_timestamp_ns make_timestamptz make_type map "
    "map_concat map_contains map_contains_entry map_contains_value map_entries map_extract "
    "map_extract_value map_from_entries map_keys map_position map_to_pg_oid map_values max max_by "
    "md5 md5_number md5_number_lower md5_number_upper mean median microsecond millennium "
    "millisecond min min_by minute mismatches mod mode month monthname multiply nanosecond "
    "nextafter nfc_normalize normalized_interval not_ilike_escape not_like_escape now nth_value "
    "ntile nullif obj_description octet_length ord parse_dirname parse_dirpath parse_filename "
    "parse_formatted_bytes parse_path percent_rank pg_collation_is_visible pg_conf_load_time "
    "pg_conversion_is_visible pg_function_is_visible pg_get_expr pg_has_role "
    "pg_is_other_temp_schema pg_my_temp_schema pg_opclass_is_visible pg_operator_is_visible "
    "pg_opfamily_is_visible pg_postmaster_start_time pg_size_pretty pg_table_is_visible "
    "pg_ts_config_is_visible pg_ts_dict_is_visible pg_ts_parser_is_visible "
    "pg_ts_template_is_visible pg_type_is_visible pg_typeof pi position pow power prefix printf "
    "product ";
static const char duckdb_q_to_z[] =
    "quantile quantile_cont quantile_disc quarter radians random range rank rank_dense reduce "
    "regexp_escape regexp_extract regexp_extract_all regexp_full_match regexp_matches "
    "regexp_replace regexp_split_to_array regexp_split_to_table regr_avgx regr_avgy regr_count "
    "regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy remap_struct repeat replace "
    "replace_type reservoir_quantile reverse right right_grapheme round round_even roundbankers "
    "row row_number row_to_json rpad rtrim second sem session_user set_bit setseed sha1 sha256 "
    "shobj_description sign signbit sin sinh skewness split split_part sqrt st_asbinary st_astext "
    "st_aswkb st_aswkt st_crs st_geomfromwkb st_intersects_extent st_setcrs starts_with stats "
    "stddev stddev_pop stddev_samp str_split str_split_regex strftime string_agg string_split "
    "string_split_regex string_to_array strip_accents strlen strpos strptime struct_concat "
    "struct_contains struct_extract struct_extract_at struct_has struct_indexof struct_insert "
    "struct_keys struct_pack struct_position struct_update struct_values substr substring "
    "substring_grapheme subtract suffix sum sum_no_overflow sumkahan switch tan tanh time_bucket "
    "timetz_byte_comparable timezone timezone_hour timezone_minute to_base to_base64 to_binary "
    "to_centuries to_days to_decades to_hex to_hours to_json to_microseconds to_millennia "
    "to_milliseconds to_minutes to_months to_quarters to_seconds to_timestamp to_weeks to_years "
    "today transaction_timestamp translate trim trunc try_strptime txid_current typeof ucase "
    "unbin unhex unicode union_extract union_tag union_value unpivot_list upper url_decode "
    "url_encode user uuid uuid_extract_timestamp uuid_extract_version uuidv4 uuidv7 var_pop "
    "var_samp variance variant_extract variant_normalize variant_to_parquet_variant "
    "variant_typeof vector_type version wavg week weekday weekofyear weighted_avg xor year "
    "yearweek ";

static const char our_functions[] =
    "allen bi_implies box_iou box_overlap box_shape clip crop evidence evidence_all evidence_any "
    "evidence_not ground_kmh ground_position heading_of implies in_zone is_a nor obj_match "
    "pack_embedding probability_of probability_of_any sightline_about_zone sightline_amount "
    "sightline_bearing sightline_closeness sightline_compass sightline_concepts_of "
    "sightline_crossing_readings sightline_direction sightline_duration sightline_first_window "
    "sightline_fraction sightline_is_a sightline_learn_fluent sightline_match_evidence "
    "sightline_numbered_window sightline_places sightline_polygons "
    "sightline_probability sightline_row_windows sightline_seconds sightline_session_cell "
    "sightline_session_window sightline_target sightline_tick sightline_time_like sightline_track "
    "sightline_unit sightline_unit_vector sightline_visit_readings sightline_weighted_rules "
    "sightline_window_numbers sightline_windows sightline_zone_names sightline_zones_at "
    "sightline_zones_covered similarity snapshot st_contains st_containsproperly st_coveredby "
    "st_covers st_crosses st_disjoint st_equals st_intersects st_overlaps st_relate st_touches "
    "st_within topology unpack_embedding xnor zone_distance zone_overlap zone_shape zones_at ";

static const char geometry_functions[] =
    "geometrytype sightline_extent sightline_srid st_affine st_area st_azimuth st_boundary "
    "st_buffer st_centroid st_closestpoint st_collect st_collectionextract st_concavehull "
    "st_convexhull st_difference st_dimension st_distance st_dump st_dumppoints st_dwithin "
    "st_endpoint st_envelope st_expand st_exteriorring st_flipcoordinates st_force2d st_force3d "
    "st_frechetdistance st_geohash st_geometryn st_geometrytype st_geomfromewkt "
    "st_linefromtext st_pointfromtext st_polygonfromtext st_split "
    "st_geomfromgeohash st_geomfromtext st_hausdorffdistance st_hexagongrid st_interiorringn "
    "st_intersection st_isclosed st_isempty st_isring st_issimple st_isvalid st_isvalidreason "
    "st_length st_lineinterpolatepoint st_linelocatepoint st_linemerge st_linesubstring st_m "
    "st_makeenvelope st_makeline st_makepoint st_makepolygon st_makevalid st_maxdistance st_multi "
    "st_normalize st_npoints st_numgeometries st_numinteriorrings st_numpoints st_offsetcurve "
    "st_perimeter st_point st_pointfromgeohash st_pointm st_pointn st_pointonsurface st_pointz "
    "st_reduceprecision st_relatematch st_removerepeatedpoints st_reverse st_rotate st_scale "
    "st_segmentize st_setsrid st_shortestline st_simplify st_simplifypreservetopology st_snap "
    "st_snaptogrid st_squaregrid st_startpoint st_symdifference st_translate st_unaryunion "
    "st_union st_voronoipolygons st_x st_xmax st_xmin st_y st_ymax st_ymin st_z ";

/* ST_Transform opens no file, whatever its coordinate systems name. */
static const char globe_functions[] =
    "st_area_spheroid st_cutatantimeridian st_distance_sphere st_distance_spheroid "
    "st_distancesphere st_distancespheroid st_dwithin_spheroid st_geogfromtext st_geogfromwkb "
    "st_geographyfromtext st_length_spheroid st_lengthspheroid st_perimeter_spheroid st_project "
    "st_shiftlongitude st_transform ";

/* Written as calls, and not in DuckDB's catalog. */
static const char syntax[] =
    "bpchar construct_array date datetime geometry ifnull list_comprehension nvarchar "
    "percentile_cont percentile_disc string timestamptz unlist ";

static const char harmless_tables[] =
    "cameras duckdb_coordinate_systems duckdb_dependencies duckdb_keywords duckdb_schemas "
    "duckdb_sequences duckdb_types icu_calendar_names json_each json_tree pg_timezone_names "
    "pragma_collations pragma_platform pragma_version repeat_row summary unnest ";

static const char reserved_tables[] =
    /* Files and URLs. */
    "detect frames glob parquet_bloom_probe parquet_file_metadata parquet_full_metadata "
    "parquet_kv_metadata parquet_metadata parquet_scan parquet_schema read_blob read_csv "
    "read_csv_auto read_duckdb read_json read_json_auto read_json_objects read_json_objects_auto "
    "read_ndjson read_ndjson_auto read_ndjson_objects read_parquet read_text sniff_csv "
    "sql_auto_complete "
    /* SQL or a table's name in a string. */
    "duckdb_table_sample json_execute_serialized_sql pragma_show pragma_storage_info "
    "pragma_table_info query query_table "
    /* Settings, secrets, logs and the state of the process. */
    "check_peg_parser checkpoint disable_logging disable_peg_parser disable_profiling "
    "duckdb_approx_database_count duckdb_connection_count duckdb_databases duckdb_extensions "
    "duckdb_external_file_cache duckdb_log_contexts duckdb_logs duckdb_logs_parsed duckdb_memory "
    "duckdb_optimizers duckdb_prepared_statements duckdb_profiling_settings duckdb_secret_types "
    "duckdb_secrets duckdb_settings duckdb_temporary_files duckdb_variables enable_logging "
    "enable_peg_parser enable_profiling force_checkpoint pragma_database_size pragma_metadata_info "
    "pragma_user_agent truncate_duckdb_logs which_secret "
    /* Pointers, and the insides of DuckDB and the engine. */
    "arrow_scan arrow_scan_dumb seq_scan sightline_batch sightline_questions sightline_rows "
    "test_all_types test_vector_types ";

static const struct group functions[] = {
    {BUILTIN_HARMLESS, duckdb_a_to_i},
    {BUILTIN_HARMLESS, duckdb_j_to_p},
    {BUILTIN_HARMLESS, duckdb_q_to_z},
    {BUILTIN_HARMLESS, our_functions},
    {BUILTIN_HARMLESS, geometry_functions},
    {BUILTIN_HARMLESS, globe_functions},
    {BUILTIN_HARMLESS, "anomaly_score closest_day expected recalled rest_of_day sightline_forecast "
                       "sightline_refine sightline_sketch_block sightline_sketch_frame "},
    {BUILTIN_HARMLESS, syntax},
    {BUILTIN_HARMLESS, harmless_tables},
    {BUILTIN_HARMLESS, "st_asgeojson st_geomfromgeojson "},
    {BUILTIN_RESERVED, "sightline_feature "},
    {BUILTIN_RESERVED_TABLE, "read_geojson st_read "},
    {BUILTIN_WRITES, "nextval "},
    {BUILTIN_RESERVED_TABLE, reserved_tables},
    {BUILTIN_RESERVED_TABLE, "read_ais read_gpx "},
    {BUILTIN_RESERVED,
     "current_setting get_block_size getenv json_deserialize_sql json_serialize_plan "
     "json_serialize_sql parse_duckdb_log_message pg_sleep sleep_ms write_log "
     "sightline_answer sightline_mark sightline_running "},
    {BUILTIN_RESERVED,
     "sightline_globe_shape sightline_index_shapes sightline_search_index sightline_shape "},
    {BUILTIN_HARMLESS, "sightline_fence_pack sightline_fences_at sightline_position "},
    {BUILTIN_RESERVED, "sightline_keep_fences "},
    {BUILTIN_TAKES_PATH, "embed sightline_embed "},
    {BUILTIN_PICTURE, "sightline_clip sightline_crop sightline_heatmap sightline_snapshot "},
    {BUILTIN_PICTURE_FILE, "sightline_clip_file sightline_crop_file sightline_snapshot_file "},
    {BUILTIN_MACHINE, "sightline_machine "},
    {BUILTIN_TAKES_TABLE, "histogram histogram_values "},
    {BUILTIN_SHOWS_VIEWS, "duckdb_views pg_get_viewdef "},
    {BUILTIN_SHOWS_MACROS, "duckdb_functions "},
    {BUILTIN_SHOWS_TABLES,
     "duckdb_columns duckdb_constraints duckdb_indexes duckdb_tables pg_get_constraintdef "},
    {0},
};

static const struct group views[] = {
    {BUILTIN_HARMLESS,
     "character_sets schemata tables duckdb_schemas duckdb_types pg_am pg_class pg_depend "
     "pg_description pg_enum pg_namespace pg_sequence pg_sequences pg_tables pg_tablespace "
     "pg_type "},
    {BUILTIN_RESERVED, "duckdb_databases duckdb_logs pg_database pg_prepared_statements "
                       "pg_settings pragma_database_list "},
    {BUILTIN_SHOWS_VIEWS, "views duckdb_views pg_views "},
    {BUILTIN_SHOWS_MACROS, "pg_proc "},
    {BUILTIN_SHOWS_TABLES,
     "check_constraints columns constraint_column_usage constraint_table_usage key_column_usage "
     "referential_constraints table_constraints duckdb_columns duckdb_constraints duckdb_indexes "
     "duckdb_tables pg_attrdef pg_attribute pg_constraint pg_index pg_indexes "},
    {BUILTIN_SHOWS_TABLES_AND_VIEWS,
     "sqlite_master sqlite_schema sqlite_temp_master sqlite_temp_schema "},
    {0},
};

static json_t *index_groups(const struct group *groups)
{
    json_t *list = json_object();
    for (; list && groups->names; groups++)
        for (const char *name = groups->names; list && *name; name = strchr(name, ' ') + 1)
            if (json_object_setn_new(list, name, strcspn(name, " "), json_integer(groups->class))) {
                json_decref(list);
                list = NULL;
            }
    return list;
}

json_t *builtin_functions(void)
{
    return index_groups(functions);
}

json_t *builtin_views(void)
{
    return index_groups(views);
}

static bool is_operator(const char *name)
{
    return strchr("!#%&*+-/<=>?@^`|~", *name) != NULL;
}

enum builtin_class builtin_class_of(const json_t *list, const char *name)
{
    static const struct group families[] = {{BUILTIN_HARMLESS, "icu_collate_"},
                                            {BUILTIN_RESERVED, "__internal_"}};
    const json_t *listed = json_object_get(list, name);
    for (size_t i = 0; !listed && i < COUNT_OF(families); i++)
        if (strncmp(name, families[i].names, strlen(families[i].names)) == 0)
            return families[i].class;
    return (enum builtin_class)json_integer_value(listed);
}

bool is_called_unnamed(const char *name)
{
    static const char *const names[] = {"array_extract",
                                        "array_slice",
                                        "contains",
                                        "count_star",
                                        "current_catalog",
                                        "current_date",
                                        "current_localtime",
                                        "current_localtimestamp",
                                        "current_role",
                                        "current_schema",
                                        "current_user",
                                        "date_part",
                                        "get_current_time",
                                        "get_current_timestamp",
                                        "ilike_escape",
                                        "json_extract",
                                        "like_escape",
                                        "list_apply",
                                        "list_filter",
                                        "list_value",
                                        "map",
                                        "not_ilike_escape",
                                        "not_like_escape",
                                        "regexp_full_match",
                                        "row",
                                        "session_user",
                                        "struct_extract",
                                        "struct_pack",
                                        "timezone",
                                        "to_days",
                                        "to_hours",
                                        "to_minutes",
                                        "to_months",
                                        "to_seconds",
                                        "to_weeks",
                                        "to_years",
                                        "trunc",
                                        "user"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return is_operator(name);
}
