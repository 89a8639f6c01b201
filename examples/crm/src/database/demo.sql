-- Demo data. Every company, address, rule and figure is made up.

INSERT INTO clients (id, name, email, address) VALUES
    (1, 'Amber Kite Bakery (demo)', 'billing@amber-kite.example', '4 Mill Lane, Exampleton'),
    (2, 'Blue Heron Freight (demo)', 'accounts@blue-heron.example', 'Pier 9, Sampleport'),
    (3, 'Copper Fern Studio (demo)', 'office@copper-fern.example', NULL),
    (4, 'Driftwood Cycles (demo)', NULL, '71 Harbour Road, Sampleport'),
    (5, 'Elder Hill Dairy (demo)', 'invoices@elder-hill.example', '2 Pasture Way, Exampleton');

INSERT INTO client_changes (client_id, changed_at, changed_by, field, old_value, new_value) VALUES
    (1, '2026-02-16T09:30:00Z', 'demo-import', 'address', '18 Oven Street, Exampleton', '4 Mill Lane, Exampleton');

INSERT INTO orders (id, client_id, placed_on, status) VALUES
    (1, 1, '2026-01-12', 'shipped'),
    (2, 2, '2026-02-03', 'cancelled'),
    (3, 2, '2026-02-04', 'shipped'),
    (4, 1, '2026-03-20', 'open'),
    (5, 5, '2026-03-23', 'open');

INSERT INTO order_lines (order_id, product, quantity, unit_price_cents) VALUES
    (1, 'Cake box', 400, 35),
    (1, 'Paper bag', 2000, 6),
    (2, 'Pallet wrap', 300, 1150),
    (3, 'Pallet wrap', 30, 1150),
    (4, 'Cake box', 600, 35),
    (5, 'Bottle crate', 80, 420),
    (5, 'Label roll', 12, 890);

INSERT INTO attachments (id, client_id, file_name, mime_type, bytes) VALUES
    -- An orange diamond, 32 pixels wide.
    (1, 1, 'logo.png', 'image/png', unhex(
        '89504e470d0a1a0a0000000d494844520000002000000020010300000049b4e8b700000006504c5445ffffff'
        || 'e68c1475417c56000000544944415478da6d8db10dc0200c041d5150324246c9686134466104ca14513eafa3'
        || '041727597edf47ece6a8466a46ee4619c6f918d76bdc9f213926d548528b2cf528d29860e54084f07c43800a'
        || '297a8aa85ce70783072833db91eaaa0000000049454e44ae426082')),
    (2, 1, 'delivery.txt', 'text/plain', CAST('Deliver to the back door before 06:00.' AS BLOB)),
    (3, 2, 'prices.csv', 'text/csv', CAST('product,cents' || char(10) || 'Pallet wrap,1150' AS BLOB));

INSERT INTO handbook (title, body) VALUES
    ('Cancelling', 'An order can be cancelled free of charge until it is shipped. After that, treat it as a return.'),
    ('Delivery', 'Orders ship within three working days. Delivery is free from 200 euros, and costs 12 euros below that.'),
    ('Discounts', 'Sales may give up to 10 percent off an order of 1,000 euros or more. The back office decides on larger discounts.'),
    ('Payment', 'Invoices go out by email on the day of shipping, and are due in 30 days.'),
    ('Returns', 'Unopened goods can be returned within 14 days. Damaged goods are replaced or refunded, as the client prefers.');

INSERT INTO salaries (role, headcount, monthly_cents) VALUES
    ('Back office', 2, 360000),
    ('Sales', 3, 390000),
    ('Support', 4, 320000);
