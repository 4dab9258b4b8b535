name: Pay an invoice
start: ${base}/invoice
steps:
  - {click: Reserve funds, expect: Reserved}
  - {click: Pay, expect: Paid, timeout: 4}
  - {click: Send receipt, expect: Receipt sent}
