name: Refund an order
start: ${base}/refunds
steps:
  - {do: Refund the oldest open order, expect: Refunded}
