# Three steps for each request: expressions, a join with a table that is loaded once, an aggregate.
steps:
  orders: {read: orders.parquet}
  users: {read: users.parquet}
  cleaned:
    sql: SELECT user_id, cents * quantity AS amount, upper(channel) AS channel
      FROM orders WHERE quantity > 0
  enriched:
    sql: SELECT channel, city, amount * weight AS score FROM cleaned LEFT JOIN users USING (user_id)
  scored:
    sql: SELECT sum(score)::BIGINT AS score, count(*) AS orders, city, channel
      FROM enriched GROUP BY city, channel
serve: {inputs: [orders], outputs: [scored]}
