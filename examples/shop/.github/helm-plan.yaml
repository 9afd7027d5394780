defaults:
  namespace: shop
  chart: charts/{name}
releases:
  - { name: web, values: [env/web.yaml] }
  - { name: db, values: [env/db.yaml] }
  - { name: cache, values: [env/cache.yaml] }
