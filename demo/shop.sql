CREATE TYPE order_status AS ENUM ('placed', 'paid', 'shipped');

CREATE TABLE customers (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  name text NOT NULL,
  email varchar(254) NOT NULL UNIQUE,
  country char(2) NOT NULL,
  born_on date,
  newsletter boolean NOT NULL DEFAULT false,
  loyalty_points integer NOT NULL DEFAULT 0,
  created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE products (
  id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  sku varchar(16) NOT NULL UNIQUE,
  name text NOT NULL,
  price numeric(10, 2) NOT NULL,
  weight_kg real,
  stock integer NOT NULL,
  tags text[] NOT NULL,
  attributes jsonb NOT NULL,
  updated_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE orders (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  reference uuid NOT NULL DEFAULT gen_random_uuid(),
  customer_id bigint NOT NULL REFERENCES customers,
  status order_status NOT NULL DEFAULT 'placed',
  total numeric(12, 2) NOT NULL DEFAULT 0,
  client_address inet,
  placed_at timestamptz NOT NULL DEFAULT now(),
  shipped_at timestamptz
);
CREATE INDEX ON orders (status, id);

CREATE TABLE order_lines (
  order_id bigint REFERENCES orders ON DELETE CASCADE,
  line_number smallint,
  product_id integer NOT NULL REFERENCES products,
  quantity smallint NOT NULL,
  unit_price numeric(10, 2) NOT NULL,
  PRIMARY KEY (order_id, line_number)
);

CREATE FUNCTION up_to(highest bigint) RETURNS integer LANGUAGE sql AS 'SELECT 1 + floor(random() * highest)';
CREATE FUNCTION one_of(VARIADIC choices text[]) RETURNS text LANGUAGE sql
  AS 'SELECT choices[up_to(cardinality(choices))]';

CREATE FUNCTION sign_up() RETURNS void LANGUAGE sql AS $$
  INSERT INTO customers (name, email, country, born_on, newsletter)
  VALUES (
    one_of('Amara', 'Björn', 'Chloé', 'Dmitri', 'Haruto', 'Inês', 'Mateo', 'Priya', 'Wei', 'Zoë') || ' ' ||
      one_of('García', 'Kowalski', 'Müller', 'Nguyễn', 'O''Brien', 'Okafor', 'Patel', 'Yılmaz', '佐藤'),
    gen_random_uuid() || '@example.com',
    one_of('BR', 'DE', 'FR', 'GB', 'IN', 'JP', 'NG', 'US'),
    CASE WHEN random() < 0.7 THEN date '1950-01-01' + up_to(20000) END,
    random() < 0.4
  )
$$;

CREATE FUNCTION place_order() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  customer bigint := up_to((SELECT max(id) FROM customers));
  new_order bigint;
  product products;
  wanted integer;
  amount numeric := 0;
BEGIN
  INSERT INTO orders (customer_id, client_address)
  VALUES (customer, inet '192.0.2.0' + up_to(254))
  RETURNING id INTO new_order;
  FOR line IN 1..up_to(5) LOOP
    wanted := up_to(3);
    product.id := up_to(300);
    UPDATE products SET stock = stock - wanted, updated_at = now() WHERE id = product.id RETURNING * INTO product;
    INSERT INTO order_lines VALUES (new_order, line, product.id, wanted, product.price);
    amount := amount + wanted * product.price;
  END LOOP;
  UPDATE orders SET total = amount WHERE id = new_order;
END
$$;

INSERT INTO products (sku, name, price, weight_kg, stock, tags, attributes)
SELECT
  'SKU-' || lpad(n::text, 5, '0'),
  one_of('Alpine', 'Coastal', 'Everyday', 'Trail', 'Urban') || ' ' ||
    one_of('backpack', 'flask', 'jacket', 'lantern', 'stove', 'tent'),
  4 + up_to(200) - 0.01,
  up_to(400) / 100.0,
  500 + up_to(500),
  ARRAY[one_of('camping', 'hiking', 'travel'), one_of('new', 'classic', 'last season')],
  jsonb_build_object('colour', one_of('black', 'moss', 'rust', 'slate'), 'warrantyYears', up_to(5))
FROM generate_series(1, 300) AS n;

SELECT count(sign_up()) FROM generate_series(1, 2000);
SELECT count(place_order()) FROM generate_series(1, 2000);
ANALYZE customers, products, orders, order_lines;
