CREATE EXTENSION hstore;
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TABLE kinds (
  id int PRIMARY KEY, small int2 NOT NULL, big int8, flag bool, single float4, wide float8,
  price numeric(12, 2), free numeric, words text, padded char(4), bytes bytea, one bit(1), eleven bit(11), bits varbit,
  day date, clock time, clock3 time(3), zoned timetz, moment timestamp, moment3 timestamp(3), instant timestamptz,
  instant0 timestamptz(0), instant3 timestamptz(3), pairs hstore,
  span interval, document jsonb, plain json, token uuid, feeling mood, host inet, during int4range, markup xml,
  cash money, spot point, object oid,
  numbers int4[], names text[], prices numeric(6, 2)[], days date[], flags bool[], tokens uuid[]
);
ALTER TABLE kinds REPLICA IDENTITY FULL;
CREATE TABLE notes (shop text, id int8, amount int NOT NULL, title text NOT NULL, due date NOT NULL, body text, data bytea, PRIMARY KEY (id, shop));
ALTER TABLE notes ALTER body SET STORAGE EXTERNAL, ALTER data SET STORAGE EXTERNAL;
CREATE TABLE keyless (a int, b text);
ALTER TABLE keyless REPLICA IDENTITY FULL;
INSERT INTO notes VALUES ('loaded', 9, 1, 'before capture', '2024-01-01', NULL, NULL);
-- changes
INSERT INTO kinds VALUES
  (1, -32768, 9223372036854775807, true, 1.5, 0.1, 1234.56, 12.3400, E'a "quoted"\n\t\\ é 😀 \x01', 'ab', '\x00ff10', '1', '10100000011', '0101',
   '2024-02-29', '13:05:00.25', '13:05:00.25', '13:05:00.25+02', '2024-02-29 13:05:00.123456', '2024-02-29 13:05:00.12', '2024-02-29 13:05:00.25+02',
   '2024-02-29 13:05:00+00', '2024-02-29 13:05:00.2+00', 'a=>1, "b c"=>NULL, dd=>""',
   '1 year 2 mons -3 days 04:05:06.5', '{"a": [1, "é"]}', '{"b":  2}', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 'glad', '10.0.0.1/8', '[1,5)', '<a>b</a>',
   1234.5, '(1.5,-2)', 7,
   '{1,NULL,3}', '{a,"b c","d\"e",NULL,"NULL"}', '{1.5,-2}', '{2024-02-29}', '{t,f}', '{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11}'),
  (2, 0, -9223372036854775808, false, 'NaN', '-Infinity', -1.28, -0.000000000000000000000000000001, '', '', '', '0', '00000000000', '',
   '0044-03-15 BC', '24:00:00', '00:00:00', '23:00:00-05:30', '0001-01-01 00:00:00', '1969-12-31 23:59:59.999', '1500-01-01 00:00:00+00',
   '0044-03-15 00:00:00+00 BC', '-infinity', '"x\""=>NULL',
   '-00:00:00.000001', 'null', '[]', NULL, NULL, NULL, 'empty', NULL, -0.01, NULL, 4294967295, '{}', '{}', '{}', '{}', '{}', '{}'),
  (3, 1, 0, NULL, 3.4e38, 1e-300, 'NaN', 'NaN', NULL, NULL, NULL, NULL, NULL, NULL,
   '9999-12-31', '23:59:59.999999', NULL, '00:00:00+00', 'infinity', '-infinity', 'infinity',
   NULL, NULL, NULL,
   '0', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO kinds (id, small, price, free, wide, moment, instant) VALUES (4, 1, 1.28, 100, 100, '9999-12-31 23:59:59.999999', '12024-01-01 00:00:00.000001+00');
INSERT INTO kinds (id, small, day, moment, moment3, span) VALUES (5, 1, 'infinity', '-infinity', 'infinity', '1 day'), (6, 1, '-infinity', NULL, NULL, '-1 year');
UPDATE kinds SET words = 'changed' WHERE id = 1;
UPDATE kinds SET id = 20 WHERE id = 2;
DELETE FROM kinds WHERE id = 4;
INSERT INTO notes VALUES ('é', 1, 5, 'first', '2024-01-01', repeat('x', 3000), repeat('y', 3000)::bytea), ('b', 2, 6, 'second', '2024-01-02', NULL, NULL);
UPDATE notes SET amount = 7 WHERE id = 1;
UPDATE notes SET id = 3 WHERE id = 2;
DELETE FROM notes WHERE id = 1;
INSERT INTO keyless VALUES (1, 'a');
UPDATE keyless SET b = 'b';
DELETE FROM keyless;
TRUNCATE keyless;
