name: Ship an order
start: ${base}/orders
secrets: [PASSWORD]
steps:
  - {fill: Username, with: ada}
  - {fill: Password, with: "${PASSWORD}"}
  - click: Log in
  - {extract: order, from: {css: h1}}
  - {click: {css: "#button-17"}, expect: Shipped, timeout: 10}
