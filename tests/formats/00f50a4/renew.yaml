name: Renew the licences
start: ${base}/licences
steps:
  - for_each: licences.csv
    as: licence
    steps:
      - {fill: Licence, with: "${licence.number}"}
      - {click: Renew, expect: "Renewed ${licence.number}", timeout: 6}
