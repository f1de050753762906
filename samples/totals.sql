CREATE TABLE orders (
  orderId STRING, userId STRING, amount DECIMAL(10, 2), eventTime TIMESTAMP_LTZ(3),
  WATERMARK FOR eventTime AS eventTime - INTERVAL '3' SECOND
) WITH ('connector' = 'filesystem', 'path' = 'samples/data/orders.jsonl',
        'format' = 'json', 'json.timestamp-format.standard' = 'ISO-8601');

SELECT window_start, userId, SUM(amount) AS total
FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(eventTime), INTERVAL '5' SECOND))
GROUP BY window_start, window_end, userId;
