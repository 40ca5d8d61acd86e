// Weir's SQL. Its keywords are spelt in tokens.cc, and its nodes are made in builder.h.

%require "3.8"
%language "c++"
%define api.namespace {weir::sql}
%define api.parser.class {Grammar}
%define api.value.type variant
%define api.value.automove
%define api.location.type {Span}
%define parse.error custom
%define parse.lac full
%locations
%expect 0
%param {Parser& parser}
%parse-param {Builder& build}

%code requires {
#include "engine/sql/syntax/builder.h"

namespace weir::sql {
class Parser;
}
}

%code provides {
namespace weir::sql {
int yylex(Grammar::value_type* value, Span* span, Parser& parser);
}
}

%code {
namespace {

template <typename List, typename Item>
List Append(List list, Item item) {
  list.push_back(std::move(item));
  return list;
}

}  // namespace
}

// Each of these carries its text. parse.cc lists them too.
%token <Name> IDENTIFIER "a name" STRING "a string" NUMBER "a number"
%token <Name> FRAME_UNIT "ROWS" TIME_UNIT "a unit of time" TRIM_SIDE "BOTH" TRUTH "TRUE"
%token <Name> CAST LIKE NULL_TEST "ISNULL"
%token <Name> COMPARISON "a comparison" OTHER_OPERATOR "an operator" DIVIDE "/" POWER "^"

%token ALL ANALYZE AND ANTI ANY ARRAY AS ASC BETWEEN CASE COPY CROSS DESC DESCRIBE DISTINCT ELSE END
%token ESCAPE EXCEPT EXISTS EXPLAIN EXTRACT FILTER FOR FROM FULL HAVING IN INNER INTERSECT INTERVAL
%token IS JOIN LATERAL LEFT LIMIT MATERIALIZED NATURAL NOT NOT_INFIX OFFSET ON OR OVER POSITION
%token QUALIFY RIGHT SELECT SEMI SUBSTRING THEN TO TRIM UNION USING VALUES WHEN WHERE WINDOW WITH
%token BY_NAME "BY NAME" GROUP_BY "GROUP BY" ORDER_BY "ORDER BY" PARTITION_BY "PARTITION BY"
%token NULLS_FIRST "NULLS FIRST" NULLS_LAST "NULLS LAST" SIMILAR_TO "SIMILAR TO" NULL_VALUE "NULL"
%token NOT_MATCHES "!~" DOUBLE_COLON "::" ARROW "=>"
%token RESERVED    // A word that is no name, and that no rule takes by itself.
%token START_TYPE  // Starts the text of a lone type.

%type <Statement> statement action
%type <Query*> query plain_query parenthesized_query operand simple_query
%type <SetOperation> union
%type <std::vector<CommonTable>> common_tables
%type <CommonTable> common_table
%type <Modifiers> modifiers limits
%type <Select*> select select_head select_clause filtered grouped
%type <SelectItems> select_items select_list
%type <SelectItem> select_item star
%type <std::vector<const FromItem*>> from_items from_list
%type <FromItem*> from_item join table table_name
%type <FromItem::Join> join_kind
%type <TableAlias> table_alias named_table
%type <std::vector<std::pair<Name, WindowSpec>>> windows window_list
%type <WindowSpec> window
%type <std::optional<WindowSpec>> over
%type <std::optional<Frame>> frame
%type <FrameBound> frame_bound
%type <OrderBy> order_by optional_order order_list
%type <OrderItem> ordering
%type <std::optional<bool>> direction null_order
%type <ValueRows> rows
%type <Expr*> expression term primary path call argument
%type <const Expr*> optional_expression where having qualify filter else limit
%type <Exprs> expressions expression_list arguments argument_list partition whens fields
%type <TypeSyntax> type type_argument
%type <std::vector<TypeSyntax>> type_arguments
%type <std::vector<CopyOption>> copy_options option_list
%type <CopyOption> option
%type <Name> name label dotted_name window_base option_name option_value comparison like
%type <Names> names option_values
%type <bool> not between in similar_to

%left UNION EXCEPT
%left INTERSECT
%left OR
%left AND
%right NOT
%nonassoc IS NULL_TEST
%nonassoc '=' COMPARISON
%precedence BETWEEN IN LIKE SIMILAR_TO NOT_INFIX
%left OTHER_OPERATOR '~' NOT_MATCHES
%left '+' '-'
%left '*' DIVIDE
%left POWER
%precedence UNARY
// A unit belongs to the interval before it, and ((query)) is one query.
%precedence DOUBLE_COLON TIME_UNIT ')'

%%

input:
  statements
| START_TYPE type                       { build.set_lone_type($2.type); }

statements:
  optional_statement
| statements ';' optional_statement

optional_statement:
  %empty
| statement                             { build.script().statements.push_back($1); }

statement:
  action
| EXPLAIN action                        { $$ = $2; $$.explain = Statement::Explain::kPlan; }
| EXPLAIN ANALYZE action                { $$ = $3; $$.explain = Statement::Explain::kAnalyze; }
| DESCRIBE query                        { $$ = {.kind = Statement::Kind::kDescribe, .query = $2}; }
| DESCRIBE table_name                   { $$ = {.kind = Statement::Kind::kDescribe, .query = build.AllOf($2)}; }

action:
  query                                 { $$ = {.query = $1}; }
| COPY parenthesized_query TO STRING copy_options
    { $$ = {.kind = Statement::Kind::kCopy, .query = $2, .path = $4, .options = $5}; }
| COPY table_name TO STRING copy_options
    { $$ = {.kind = Statement::Kind::kCopy, .query = build.AllOf($2), .path = $4, .options = $5}; }
| COPY table_name FROM                  { (void)$2; Unsupported(@$, "COPY FROM", "a query reads files: FROM 'path'"); }

copy_options:
  %empty                                {}
| '(' option_list ')'                   { $$ = $2; }
| WITH '(' option_list ')'              { $$ = $3; }

option_list:
  option                                { $$ = {$1}; }
| option_list ',' option                { $$ = Append($1, $3); }

option:
  option_name                           { $$ = {$1, {}}; }
| option_name option_value              { $$ = {$1, {$2}}; }
| option_name '=' option_value          { $$ = {$1, {$3}}; }
| option_name '(' option_values ')'     { $$ = {$1, $3}; }

option_name:
  name
| NULL_VALUE                            { $$ = {"nullstr", @1}; }
| ESCAPE                                { $$ = {"escape", @1}; }
| ARRAY                                 { $$ = {"array", @1}; }

option_values:
  option_value                          { $$ = {$1}; }
| option_values ',' option_value        { $$ = Append($1, $3); }

option_value: label | NUMBER | TRUTH

// Queries.

query: plain_query | parenthesized_query

parenthesized_query:
  '(' plain_query ')'                   { $$ = $2; }
| '(' parenthesized_query ')'           { $$ = $2; }

plain_query:
  simple_query
| operand modifiers                     { $$ = build.Modify($1, $2, @$); }
| WITH common_tables operand            { $$ = build.With($2, $3, @$); }
| WITH common_tables operand modifiers  { $$ = build.With($2, build.Modify($3, $4, @$), @$); }

operand: simple_query | parenthesized_query

simple_query:
  select                                { $$ = build.New(Query{.span = @$, .body = $1}); }
| VALUES rows                           { $$ = build.New(Query{.span = @$, .body = $2}); }
| operand union operand %prec UNION     { $$ = build.Combine($2, $1, $3, @$); }
| operand EXCEPT maybe_distinct operand { $$ = build.Combine({SetOperation::Kind::kExcept}, $1, $4, @$); }
| operand INTERSECT maybe_distinct operand
    { $$ = build.Combine({SetOperation::Kind::kIntersect}, $1, $4, @$); }

union:
  UNION maybe_distinct                  { $$ = {SetOperation::Kind::kUnion}; }
| UNION ALL                             { $$ = {SetOperation::Kind::kUnionAll}; }
| union BY_NAME                         { $$ = $1; $$.by_name = true; }

maybe_distinct: %empty | DISTINCT

rows:
  '(' expressions ')'                   { $$ = {$2}; }
| rows ',' '(' expressions ')'          { $$ = Append($1, $4); }

common_tables:
  common_table                          { $$ = {$1}; }
| common_tables ',' common_table        { $$ = Append($1, $3); }

common_table:
  named_table AS parenthesized_query               { $$ = {$1, $3}; }
| named_table AS MATERIALIZED parenthesized_query  { $$ = {$1, $4}; }

modifiers:
  order_by                              { $$ = {.order = $1}; }
| order_by limits                       { $$ = $2; $$.order = $1; }
| limits

limits:
  limit                                 { $$ = {.limit = $1}; }
| limit OFFSET expression               { $$ = {.limit = $1, .offset = $3}; }
| OFFSET expression                     { $$ = {.offset = $2}; }
| OFFSET expression limit               { $$ = {.limit = $3, .offset = $2}; }

limit:
  LIMIT expression                      { $$ = $2; }
| LIMIT ALL                             { $$ = nullptr; }

order_by:
  ORDER_BY order_list                   { $$ = $2; }
| ORDER_BY ALL direction null_order     { $$ = {{nullptr, $3, $4}}; }

optional_order:
  %empty                                {}
| ORDER_BY order_list                   { $$ = $2; }

order_list:
  ordering                              { $$ = {$1}; }
| order_list ',' ordering               { $$ = Append($1, $3); }

ordering: expression direction null_order  { $$ = {$1, $2, $3}; }

direction: %empty {} | ASC { $$ = false; } | DESC { $$ = true; }

null_order: %empty {} | NULLS_FIRST { $$ = true; } | NULLS_LAST { $$ = false; }

select:
  grouped having windows qualify        { $$ = $1; $$->having = $2; $$->windows = $3; $$->qualify = $4; }

grouped:
  filtered
| filtered GROUP_BY expressions         { $$ = $1; $$->group_by = $3; }
| filtered GROUP_BY '(' ')'             { $$ = $1; $$->group_by.emplace(); }
| filtered GROUP_BY ALL                 { $$ = $1; $$->group_by_all = true; }

filtered: select_head where             { $$ = $1; $$->where = $2; }

select_head:
  select_clause
| select_clause FROM from_items          { $$ = $1; $$->from = $3; }
| FROM from_items select_clause          { $$ = $3; $$->from = $2; }
| FROM from_items                        { $$ = build.New(Select{.items = {{.span = @$, .star = true}}, .from = $2}); }

select_clause:
  SELECT select_items                   { $$ = build.New(Select{.items = $2}); }
| SELECT ALL select_items               { $$ = build.New(Select{.items = $3}); }
| SELECT DISTINCT select_items          { $$ = build.New(Select{.distinct = true, .items = $3}); }
| SELECT DISTINCT ON '(' expressions ')' select_items
    { $$ = build.New(Select{.distinct_on = $5, .items = $7}); }

select_items: select_list | select_list ',' { $$ = $1; }

select_list:
  select_item                           { $$ = {$1}; }
| select_list ',' select_item           { $$ = Append($1, $3); }

select_item:
  expression                            { $$ = {.span = @$, .value = $1}; }
| expression name                       { $$ = {.span = @$, .value = $1, .alias = $2}; }
| expression AS label                   { $$ = {.span = @$, .value = $1, .alias = $3}; }
| star

star:
  '*'                                   { $$ = {.span = @$, .star = true}; }
| primary '.' '*'                       { $$ = {.span = @$, .value = $1, .star = true}; }
| star IDENTIFIER '(' select_items ')'  { $$ = Builder::ModifyStar($1, $2, $4); }
| star IDENTIFIER name                  { $$ = Builder::ModifyStar($1, $2, {{.span = @3, .value = build.Column($3)}}); }

where:   %empty { $$ = nullptr; } | WHERE expression   { $$ = $2; }
having:  %empty { $$ = nullptr; } | HAVING expression  { $$ = $2; }
qualify: %empty { $$ = nullptr; } | QUALIFY expression { $$ = $2; }

windows: %empty {} | WINDOW window_list { $$ = $2; }

window_list:
  name AS window                        { $$ = {{$1, $3}}; }
| window_list ',' name AS window        { $$ = Append($1, std::pair($3, $5)); }

// FROM.

from_items: from_list | from_list ',' { $$ = $1; }

from_list:
  from_item                             { $$ = {$1}; }
| from_list ',' from_item               { $$ = Append($1, $3); }

from_item: table | join

join:
  from_item CROSS JOIN table                          { $$ = build.Join($1, FromItem::Join::kInner, $4, @3); }
| from_item join_kind JOIN table ON expression        { $$ = build.Join($1, $2, $4, @3); $$->on = $6; }
| from_item join_kind JOIN table USING '(' names ')'  { $$ = build.Join($1, $2, $4, @3); $$->shared = $7; }
| from_item NATURAL join_kind JOIN table              { $$ = build.Join($1, $3, $5, @2); $$->natural = true; }

join_kind:
  %empty                                { $$ = FromItem::Join::kInner; }
| INNER                                 { $$ = FromItem::Join::kInner; }
| LEFT                                  { $$ = FromItem::Join::kLeft; }
| RIGHT                                 { $$ = FromItem::Join::kRight; }
| FULL                                  { $$ = FromItem::Join::kFull; }
| SEMI                                  { $$ = FromItem::Join::kSemi; }
| ANTI                                  { $$ = FromItem::Join::kAnti; }

table:
  table_name table_alias                { $$ = $1; $$->alias = $2; }
| name '(' arguments ')' table_alias
    { $$ = build.New(FromItem{.kind = FromItem::Kind::kFunction, .span = @$, .name = $1, .arguments = $3, .alias = $5}); }
| parenthesized_query table_alias
    { $$ = build.New(FromItem{.kind = FromItem::Kind::kQuery, .span = @$, .query = $1, .alias = $2}); }
| LATERAL table                         { $$ = $2; }
| '(' join ')'                          { $$ = $2; }

table_name:
  dotted_name                           { $$ = build.NamedTable($1); }
| STRING                                { $$ = build.New(FromItem{.kind = FromItem::Kind::kFile, .span = @$, .name = $1}); }

dotted_name:
  name
| dotted_name '.' name                  { $$ = $1; $$.text += "." + $3.text; $$.span = @$; }

table_alias:
  %empty %prec UNARY                    {}
| named_table
| AS named_table                        { $$ = $2; }

named_table:
  name                                  { $$ = {$1, {}}; }
| name '(' names ')'                    { $$ = {$1, $3}; }

// Expressions.

expression:
  term
| expression OR expression                       { $$ = build.Connect("or", $1, $3, @$); }
| expression AND expression                      { $$ = build.Connect("and", $1, $3, @$); }
| NOT expression                                 { $$ = build.Not($2, @$); }
| expression IS not NULL_VALUE                   { $$ = build.IsNull($1, $3, @$); }
| expression NULL_TEST                           { $$ = build.IsNull($1, Lower($2) == "notnull", @$); }
| expression NOT NULL_VALUE                      { $$ = build.IsNull($1, true, @$); }
| expression IS not TRUTH                        { $$ = build.IsTruth($1, $3, $4, @$); }
| expression IS not DISTINCT FROM expression %prec IS  { $$ = build.IsSame($1, $6, !$3, @$); }
| expression comparison expression %prec '='     { $$ = build.Binary($2.text, $1, $3, @$); }
| expression comparison ANY parenthesized_query  { $$ = build.Quantified($1, $2, false, $4, @$); }
| expression comparison ALL parenthesized_query  { $$ = build.Quantified($1, $2, true, $4, @$); }
| expression between term AND term               { $$ = build.NotIf($2, build.Between($1, $3, $5, @$)); }
| expression in '(' expressions ')'              { $$ = build.NotIf($2, build.In($1, $4, @$)); }
| expression in parenthesized_query              { $$ = build.NotIf($2, build.InQuery($1, $3, @$)); }
| expression in path                             { $$ = build.NotIf($2, build.Function({"contains", @2}, {$3, $1}, {}, @$)); }
| expression in '[' arguments ']'                { $$ = build.NotIf($2, build.Function({"contains", @2}, {build.List($4, false, @4), $1}, {}, @$)); }
| expression like term                           { $$ = build.Like($1, $2, $3, nullptr, @$); }
| expression like term ESCAPE term               { $$ = build.Like($1, $2, $3, $5, @$); }
| expression similar_to term                     { $$ = build.NotIf($2, build.Matches($1, $3, @$)); }

// Each of these says whether it is negated.
not:        %empty     { $$ = false; } | NOT                  { $$ = true; }
between:    BETWEEN    { $$ = false; } | NOT_INFIX BETWEEN    { $$ = true; }
in:         IN         { $$ = false; } | NOT_INFIX IN         { $$ = true; }
similar_to: SIMILAR_TO { $$ = false; } | NOT_INFIX SIMILAR_TO { $$ = true; }

like: LIKE | NOT_INFIX LIKE { $$ = {"not_" + $2.text, @$}; }

path:
  name                                  { $$ = build.Column($1); }
| path '.' name                         { $$ = build.Field($1, $3, @$); }

comparison: COMPARISON | '=' { $$ = {"=", @1}; }

term:
  primary
| term OTHER_OPERATOR term              { $$ = build.Binary($2.text, $1, $3, @$); }
| term '~' term                         { $$ = build.Matches($1, $3, @$); }
| term NOT_MATCHES term                 { $$ = build.NotIf(true, build.Matches($1, $3, @$)); }
| term '+' term                         { $$ = build.Binary("+", $1, $3, @$); }
| term '-' term                         { $$ = build.Binary("-", $1, $3, @$); }
| term '*' term                         { $$ = build.Binary("*", $1, $3, @$); }
| term DIVIDE term                      { $$ = build.Binary($2.text, $1, $3, @$); }
| term POWER term                       { $$ = build.Binary($2.text, $1, $3, @$); }
| '-' term %prec UNARY                  { $$ = build.Unary("-", $2, @$); }
| '+' term %prec UNARY                  { $$ = build.Unary("+", $2, @$); }
| '~' term                              { $$ = build.Unary("~", $2, @$); }
| term DOUBLE_COLON type                { $$ = build.Cast("cast", $1, $3, @$); }

primary:
  NUMBER                                { $$ = build.Number($1); }
| STRING                                { $$ = build.String($1); }
| TRUTH                                 { $$ = build.Boolean($1); }
| NULL_VALUE                            { $$ = build.Null(@$); }
| name                                  { $$ = build.Column($1); }
| name STRING                           { $$ = build.Cast("cast", build.String($2), NamedType($1, {}), @$); }
| INTERVAL STRING %prec UNARY           { $$ = build.Cast("cast", build.String($2), NamedType({"interval", @1}, {}), @$); }
| INTERVAL STRING TIME_UNIT             { $$ = build.Interval(build.String($2), $3, @$); }
| INTERVAL NUMBER TIME_UNIT             { $$ = build.Interval(build.Number($2), $3, @$); }
| INTERVAL '(' expression ')' TIME_UNIT { $$ = build.Interval($3, $5, @$); }
| '(' expression ')'                    { $$ = $2; $$->parenthesized = true; }
| '(' expression ',' expressions ')'    { $$ = build.Row($2, $4, @$); }
| parenthesized_query %prec UNARY       { $$ = build.Subquery(Expr::Kind::kScalarQuery, $1, @$); }
| EXISTS parenthesized_query            { $$ = build.Subquery(Expr::Kind::kExists, $2, @$); }
| CASE optional_expression whens else END  { $$ = build.Case($2, $3, $4, @$); }
| '[' arguments ']'                     { $$ = build.List($2, false, @$); }
| ARRAY '[' arguments ']'               { $$ = build.List($3, true, @$); }
| '{' fields '}'                        { $$ = build.Function({"struct_pack", @1}, $2, {}, @$, "main."); }
| primary '.' name                      { $$ = build.Field($1, $3, @$); }
| primary '.' name '(' arguments ')'    { $$ = build.Method($1, $3, $5, @$); }
| primary '[' expression ']'            { $$ = build.Subscript($1, $3, @$); }
| primary '[' optional_expression ':' optional_expression ']'  { $$ = build.Slice($1, $3, $5, @$); }
| call

call:
  name '(' arguments optional_order ')' filter over
    { $$ = build.Function($1, $3, {.order = $4, .filter = $6, .over = $7}, @$); }
| name '(' DISTINCT argument_list optional_order ')' filter over
    { $$ = build.Function($1, $4, {.distinct = true, .order = $5, .filter = $7, .over = $8}, @$); }
| name '(' '*' ')' filter over          { $$ = build.Function($1, {}, {.filter = $5, .over = $6}, @$); }
| CAST '(' expression AS type ')'       { $$ = build.Cast(Lower($1), $3, $5, @$); }
| EXTRACT '(' label FROM expression ')' { $$ = build.Function({"date_part", @1}, {build.DatePart($3), $5}, {}, @$, "main."); }
| POSITION '(' term IN term ')'         { $$ = build.Function({"position", @1}, {$5, $3}, {}, @$, "main."); }
| SUBSTRING '(' expressions ')'         { $$ = build.Function({"substring", @1}, $3, {}, @$, "main."); }
| SUBSTRING '(' expression FROM expression ')'
    { $$ = build.Function({"substring", @1}, {$3, $5}, {}, @$, "main."); }
| SUBSTRING '(' expression FOR expression ')'
    { $$ = build.Function({"substring", @1}, {$3, build.Number({"1", @4}), $5}, {}, @$, "main."); }
| SUBSTRING '(' expression FROM expression FOR expression ')'
    { $$ = build.Function({"substring", @1}, {$3, $5, $7}, {}, @$, "main."); }
| TRIM '(' expressions ')'              { $$ = build.Trim({"both", @1}, $3, nullptr, @$); }
| TRIM '(' TRIM_SIDE expressions ')'    { $$ = build.Trim($3, $4, nullptr, @$); }
| TRIM '(' optional_expression FROM expression ')'
    { $$ = build.Trim({"both", @1}, {$5}, $3, @$); }
| TRIM '(' TRIM_SIDE optional_expression FROM expression ')'
    { $$ = build.Trim($3, {$6}, $4, @$); }

filter:
  %empty                                { $$ = nullptr; }
| FILTER '(' WHERE expression ')'       { $$ = $4; }
| FILTER '(' expression ')'             { $$ = $3; }

over:
  %empty                                {}
| OVER name                             { $$ = WindowSpec{.base = $2}; }
| OVER window                           { $$ = $2; }

window: '(' window_base partition optional_order frame ')'  { $$ = {$2, $3, $4, $5}; }

window_base: %empty {} | IDENTIFIER

partition: %empty {} | PARTITION_BY expression_list { $$ = $2; }

frame:
  %empty                                          {}
| FRAME_UNIT frame_bound                          { $$ = Builder::MakeFrame($1, $2, {}, @$); }
| FRAME_UNIT BETWEEN frame_bound AND frame_bound  { $$ = Builder::MakeFrame($1, $3, $5, @$); }

// UNBOUNDED PRECEDING and CURRENT ROW have this shape too.
frame_bound: term IDENTIFIER            { $$ = Builder::MakeBound($1, $2); }

whens:
  WHEN expression THEN expression        { $$ = {$2, $4}; }
| whens WHEN expression THEN expression  { $$ = Append(Append($1, $3), $5); }

else: %empty { $$ = nullptr; } | ELSE expression { $$ = $2; }

fields:
  label ':' expression                  { $$ = {build.Named($1, $3, @$)}; }
| fields ',' label ':' expression       { $$ = Append($1, build.Named($3, $5, {@3.begin, @5.end})); }

optional_expression: %empty { $$ = nullptr; } | expression { $$ = $1; }

expressions: expression_list | expression_list ',' { $$ = $1; }

expression_list:
  expression                            { $$ = {$1}; }
| expression_list ',' expression        { $$ = Append($1, $3); }

arguments: %empty {} | argument_list | argument_list ',' { $$ = $1; }

argument_list:
  argument                              { $$ = {$1}; }
| argument_list ',' argument            { $$ = Append($1, $3); }

argument:
  expression
| name ARROW expression                 { $$ = build.Named($1, $3, @$); }

type:
  name                                  { $$ = NamedType($1, {}); }
| name '(' type_arguments ')'           { $$ = NamedType($1, $3); }
| type '[' ']'                          { $$ = ListType($1, @$); }

type_arguments:
  type_argument                         { $$ = {$1}; }
| type_arguments ',' type_argument      { $$ = Append($1, $3); }

type_argument:
  type
| name type                             { $$ = $2; $$.label = $1; }
| NUMBER                                { $$ = {.label = $1}; }

names:
  label                                 { $$ = {$1}; }
| names ',' label                       { $$ = Append($1, $3); }

label: name | STRING

name: IDENTIFIER | FRAME_UNIT | TIME_UNIT
