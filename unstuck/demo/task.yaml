name: Ship the day's orders
start: ${base}/
secrets: [DEMO_PASSWORD]
steps:
  - fill: Username
    with: night-shift
  - fill: Password
    with: ${DEMO_PASSWORD}
  - click: Log in
  - for_each: [ORD-1041, ORD-1042]
    as: order
    steps:
      - click: Orders
      - click: {text: Edit, in: "${order}"}
      - select: Status
        option: Shipped
      - click: Save
        expect: was updated
        confirm: {at: "${base}/history", text: "${order} Shipped"}
